package job

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"svc/configs"
	"svc/policy"
)

const basePreset = "base"

// preset is a preset's file, with the part for one system merged in. It is shared, so it never changes once read.
type preset struct {
	name, text  string
	origin      policy.Origin
	description string
	Bundle
	linux, darwin Bundle
	harmless      []string
	login         Login
	instead       map[string]map[string]string
	agent         Agent
	links, files  map[string]string
	settings      map[string]Excerpt
	carry         map[string]Carry
	tools         map[string]Tool
}

// Excerpt is the part of one of the user's JSON files that a job gets a copy of.
type Excerpt struct {
	From string
	Keys []string
}

// Login says what a preset's program needs in order to be logged in: any one of Secrets and Files.
type Login struct {
	Preset         string
	Secrets, Files []string
	Help           string // the commands to type
}

func loginKeys(l *Login) table {
	return table{
		newKey("secrets", listOf(checkedText(checkVariable)), &l.Secrets, "Variables that log the program in."),
		newKey("files", paths(), &l.Files, "Files that log the program in."),
		newKey("help", anyText(), &l.Help, "What to tell a user who has none of them."),
	}
}

func excerptKeys(e *Excerpt) table {
	return table{
		newKey("from", path(), &e.From, "The user's file."),
		newKey("keys", listOf(anyText()), &e.Keys, "The top-level keys to copy."),
	}
}

func presetKeys(p *preset) table {
	return slices.Concat(table{
		versionKey(),
		newKey("description", anyText(), &p.description, "What the preset gives."),
		newKey("harmless", listOf(checkedText(checkFilled)), &p.harmless,
			"Path globs and hosts whose denials need no attention."),
		tableKey("login", loginKeys(&p.login), "A run is refused unless one of these secrets or files exists."),
		newKey("instead", mapOf(checkVariable, mapOf(checkVariable, anyText())), &p.instead,
			"For a secret that another preset's login leaves unused, the variables that hold it instead, as JSON."),
		tableKey("agent", agentKeys(&p.agent), "How svc attach resumes a session of the preset's coding agent."),
		newKey("links", mapOf(checkPath, path()), &p.links, "Symlinks to make in $SVC_STATE, each with its target."),
		newKey("files", mapOf(checkPath, anyText()), &p.files,
			"Files to make in $SVC_STATE if they are missing, each with its text."),
		newKey("settings", mapOf(checkPath, tableOf(excerptKeys)), &p.settings,
			"JSON files in $SVC_STATE that get some keys of the user's before each run."),
		newKey("carry", mapOf(checkVariable, tableOf(carryKeys)), &p.carry,
			"Settings of the user's that are no secret, by the variable that tells a tool where their copy is."),
		toolsKey(&p.tools),
		tableKey("linux", bundleKeys(&p.linux), "More for Linux only."),
		tableKey("darwin", bundleKeys(&p.darwin), "More for macOS only."),
	}, bundleKeys(&p.Bundle))
}

// CheckPreset reports what is wrong with the text of a preset.
func CheckPreset(file string, text []byte) error {
	_, err := parsePreset("", policy.Origin{Kind: policy.FromPresetFile, Name: file}, text, runtime.GOOS)
	return err
}

func parsePreset(name string, origin policy.Origin, data []byte, system string) (*preset, error) {
	p := &preset{name: name, origin: origin}
	var err error
	if p.text, err = decode(origin.String(), data, presetKeys(p)); err != nil {
		return nil, err
	}
	if system == policy.Darwin {
		p.add(p.darwin)
	} else {
		p.add(p.linux)
	}
	if err := p.checkBundle(); err != nil {
		return nil, inFile(err, origin.String(), p.text)
	}
	return p, nil
}

// add merges more into b. It changes no list or map that b shares.
func (b *Bundle) add(more Bundle) {
	f, g := b.Fence, more.Fence
	b.Fence = policy.Fence{
		Write: slices.Concat(f.Write, g.Write), Read: slices.Concat(f.Read, g.Read),
		Readonly: slices.Concat(f.Readonly, g.Readonly), Deny: slices.Concat(f.Deny, g.Deny),
		Archive:   slices.Concat(f.Archive, g.Archive),
		Unprotect: slices.Concat(f.Unprotect, g.Unprotect),
		Hosts:     slices.Concat(f.Hosts, g.Hosts), ReadHosts: slices.Concat(f.ReadHosts, g.ReadHosts),
		Listen:  slices.Concat(f.Listen, g.Listen),
		Inspect: f.Inspect || g.Inspect, DirectNetwork: f.DirectNetwork || g.DirectNetwork, Ask: max(f.Ask, g.Ask),
		Sockets: slices.Concat(f.Sockets, g.Sockets), MacOS: slices.Concat(f.MacOS, g.MacOS),
	}
	b.Env, b.Secrets = overlay(b.Env, more.Env), overlay(b.Secrets, more.Secrets)
}

func overlay[V any](below, above map[string]V) map[string]V {
	if len(above) == 0 {
		return below
	}
	merged := make(map[string]V, len(below)+len(above))
	maps.Copy(merged, below)
	maps.Copy(merged, above)
	return merged
}

// builtIn holds the embedded presets that have been read, by name and system.
var builtIn sync.Map

func builtInPreset(name, system string) (*preset, error) {
	id := [2]string{name, system}
	if p, ok := builtIn.Load(id); ok {
		return p.(*preset), nil
	}
	data, ok := configs.Preset(name)
	if !ok {
		return nil, fs.ErrNotExist
	}
	p, err := parsePreset(name, policy.Origin{Kind: policy.FromBuiltInPreset, Name: name}, data, system)
	if err == nil {
		builtIn.Store(id, p)
	}
	return p, err
}

func userPreset(dirs Dirs, name, system string) (*preset, error) {
	file := filepath.Join(dirs.Presets(), name+fileSuffix)
	data, err := ReadFile(file)
	if err != nil {
		return nil, err
	}
	return parsePreset(name, policy.Origin{Kind: policy.FromPresetFile, Name: file}, data, system)
}

// loadPresets returns the named presets in order. A user's preset adds to the built-in one of its name.
func loadPresets(dirs Dirs, names []string, system string) ([]*preset, error) {
	system = cmp.Or(system, runtime.GOOS)
	var presets []*preset
	for i, name := range names {
		if slices.ContainsFunc(presets, func(p *preset) bool { return p.name == name }) {
			continue
		}
		shipped, shippedErr := builtInPreset(name, system)
		users, usersErr := userPreset(dirs, name, system)
		for _, err := range []error{shippedErr, usersErr} {
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
		if shipped == nil && users == nil {
			return nil, at(atItem(unknownPreset(dirs, name), i), "presets")
		}
		presets = append(presets,
			slices.DeleteFunc([]*preset{shipped, users}, func(p *preset) bool { return p == nil })...)
	}
	return presets, nil
}

func unknownPreset(dirs Dirs, name string) error {
	known := PresetNames(dirs)
	fix := fmt.Sprintf("use one of %s, or write %s", strings.Join(known, ", "),
		filepath.Join(dirs.Presets(), name+fileSuffix))
	if nearest, isTypo := Nearest(name, known); isTypo {
		fix = fmt.Sprintf("use %q", nearest)
	}
	return problem(fix, "unknown preset %q", name)
}

// PresetNames returns the names of the built-in presets and the user's, sorted.
func PresetNames(dirs Dirs) []string {
	users, _ := namesIn(dirs.Presets()) // only for advice and completion
	return slices.Compact(slices.Sorted(slices.Values(append(users, configs.PresetNames()...))))
}
