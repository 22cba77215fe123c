package job

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"svc/configs"
	"svc/internal/job/carry"
	"svc/policy"
)

// Tool is what svc knows about a program that keeps files in the home folder.
type Tool struct {
	Name   string
	Origin policy.Origin

	// A job uses the tool if its project has one of Files or its command names one of Programs; with neither, always.
	Files, Programs []string

	// For the jobs that use it.
	Read       []string
	LooksAbove []string // names that it looks for in each folder above dir
	LooksUp    []string // hosts
	MacOS      []string
	Env        map[string]string
	Unwritable map[string]map[string]string // variables, by the name in dir that the tool would write
	Caches     map[string]Cache             // by the job's own folder
	Wrappers   map[string]Wrapper           // by program

	// For all jobs, since one may start a tool that nothing gave away.
	Settings   map[string]ToolSettings // by the copy's path
	Harmless   []string
	ListsAbove []string // programs
	Advice     map[string]Advice
	// Globs of files that svc's own grants leave out: always, or if they hold a login.
	Closed, ClosedIfLogin []string
	ToolchainLogins       []string // like ClosedIfLogin, but relative to each toolchain on PATH
}

// Cache is a folder of the user's whose entries also appear in a job's own. Its globs are relative to that folder.
type Cache struct {
	From                  []string // the first that exists
	Link, Copy, Databases []string
	GitObjects            []string
	Skip                  []string
	Indexes               []string // folders that go when an entry that they may refer to has gone
	OneByOne              bool     // only the entries are granted, and not the folder that they are in
	Locks                 []string // lock files, by which entries are found without listing the cache
	LockedOnly            bool
	LockFormat            LockFormat
	Env                   map[string]string // set if the user has the folder
}

// Globs returns all the globs by which entries are shown.
func (c Cache) Globs() []string { return slices.Concat(c.Link, c.Copy, c.Databases, c.GitObjects) }

// LockFormat says how a lock file names the entries of a cache.
type LockFormat string

// The formats of lock files.
const (
	NPMLock   LockFormat = "npm"
	GoSum     LockFormat = "go"
	CargoLock LockFormat = "cargo"
	UVLock    LockFormat = "uv"
)

// Wrapper is a shell script that a job runs in place of a program.
type Wrapper struct {
	Script    string
	BuiltIn   []string // files in configs/wrappers, which come before Script
	Variables []string // that name it; with none, it goes on PATH
}

// Text returns the script, after the functions that all wrappers share.
func (w Wrapper) Text() string {
	var text strings.Builder
	for _, name := range slices.Concat([]string{"prelude.sh"}, w.BuiltIn) {
		text.WriteString(configs.Wrapper(name))
	}
	return text.String() + w.Script
}

// ToolSettings is a file of the user's that can hold tokens, and the keys in it that are no secret.
type ToolSettings struct {
	From   []string // the first that exists
	Format carry.Format
	Keys   []string
	Env    map[string]string // that leads the tool to the copy
}

// Advice says what to do about denials that no plain grant answers.
type Advice struct {
	Denied []string // globs of paths, and hosts
	Text   string
}

func toolKeys(t *Tool) table {
	variables := mapOf(checkVariable, anyText())
	return table{
		newKey("files", listOf(checkedText(checkRelativeGlob)), &t.Files,
			"Globs of file names that a project using it has."),
		newKey("programs", listOf(checkedText(checkFilled)), &t.Programs, "The names by which a command runs it."),
		newKey("read", paths(), &t.Read, "Paths that a job using it may read."),
		newKey("closed", paths(), &t.Closed, "Globs of files that svc's own grants leave out."),
		newKey("closed_if_login", paths(), &t.ClosedIfLogin, "The same, for files that only sometimes hold a login."),
		newKey("toolchain_logins", listOf(checkedText(checkRelativeGlob)), &t.ToolchainLogins,
			"Like closed_if_login, from the folder of each virtualenv or other toolchain that PATH opens."),
		newKey("looks_above", listOf(checkedText(checkBareName)), &t.LooksAbove,
			"Names that it tries in each folder above dir. Where there is no such file, the denial is harmless."),
		newKey("lists_above", listOf(checkedText(checkBareName)), &t.ListsAbove,
			"Programs that list home and the folders above dir as they start. Those denials are harmless."),
		newKey("looks_up", listOf(checkedText(checkFilled)), &t.LooksUp,
			"Hosts that it resolves even with nothing to fetch. In a run that ends ok, that denial is harmless."),
		newKey("macos", listOf(parsedText(macExtra)), &t.MacOS, "Extras, as under [fence]."),
		newKey("env", variables, &t.Env, "Variables for a job that uses it and does not set them."),
		newKey("unwritable", mapOf(checkFilled, variables), &t.Unwritable,
			"Variables for a job that cannot write dir, by the name that the tool would write there."),
		newKey("caches", mapOf(checkPath, tableOf(cacheKeys)), &t.Caches,
			"Folders in $SVC_STATE that show what the user has fetched."),
		newKey("wrappers", mapOf(checkBareName, tableOf(wrapperKeys)), &t.Wrappers,
			"Shell scripts to run in place of programs."),
		newKey("settings", mapOf(checkPath, tableOf(toolSettingsKeys)), &t.Settings,
			"Files in $SVC_STATE that get the keys of the user's that are no secret."),
		newKey("harmless", listOf(checkedText(checkFilled)), &t.Harmless,
			"Path globs and hosts whose denials need no attention."),
		newKey("advice", mapOf(checkFilled, tableOf(adviceKeys)), &t.Advice, "What to tell the user about denials."),
	}
}

func cacheKeys(c *Cache) table {
	globs := listOf(checkedText(checkRelativeGlob))
	return table{
		newKey("from", paths(), &c.From, "The user's folder: the first of these that exists."),
		newKey("link", globs, &c.Link, "Globs of the entries that the tool only reads or replaces."),
		newKey("copy", globs, &c.Copy, "Globs of the files that the tool changes in place."),
		newKey("databases", globs, &c.Databases, "Globs of SQLite databases, which are copied with their journals."),
		newKey("git_objects", globs, &c.GitObjects, "Globs of git's object folders, which become alternates."),
		newKey("skip", globs, &c.Skip, "Globs of the entries to leave out."),
		newKey("indexes", globs, &c.Indexes, "Folders that are made anew when one of the user's entries has gone."),
		newKey("one_by_one", boolean(), &c.OneByOne, "Grant the newest entries, and not the folder that they are in."),
		newKey("locks", listOf(checkedText(checkFilled)), &c.Locks, "Names of lock files that say what to link."),
		newKey("locked_only", boolean(), &c.LockedOnly, "Go by the lock files even if the cache is small."),
		newKey("lock_format", choice[LockFormat](string(NPMLock), string(GoSum), string(CargoLock), string(UVLock)),
			&c.LockFormat, "Their format."),
		newKey("env", mapOf(checkVariable, anyText()), &c.Env, "Variables to set if the user has the folder."),
	}
}

func wrapperKeys(w *Wrapper) table {
	return table{
		newKey("script", anyText(), &w.Script, "Its text, in which $program is the real one."),
		newKey("built_in", listOf(checkedText(checkBuiltInScript)), &w.BuiltIn, "svc's own scripts, which run first."),
		newKey("variables", listOf(checkedText(checkVariable)), &w.Variables,
			"Variables that name the script. Without any, it goes on PATH."),
	}
}

func toolSettingsKeys(s *ToolSettings) table {
	formats := []string{
		string(carry.Lines), string(carry.Words), string(carry.INI), string(carry.TOML), string(carry.YAML),
		string(carry.XML),
	}
	return table{
		newKey("from", paths(), &s.From, "The user's file: the first of these that exists."),
		newKey("format", choice[carry.Format](formats...), &s.Format, "Its syntax.").byDefault(carry.Lines),
		newKey("keys", listOf(anyText()), &s.Keys, "Globs of the keys that are no secret, with dots between levels."),
		newKey("env", mapOf(checkVariable, anyText()), &s.Env, "Variables to set if there is a copy."),
	}
}

func adviceKeys(a *Advice) table {
	return table{
		newKey("denied", listOf(checkedText(checkFilled)), &a.Denied, "Path globs and hosts."),
		newKey("text", anyText(), &a.Text, "What to do."),
	}
}

func checkRelativeGlob(text string) error {
	if !doublestar.ValidatePattern(text) || !fs.ValidPath(text) {
		return problem(`write a relative glob, such as "packages/*"`, "%.60q is not a valid glob", text)
	}
	return nil
}

func checkBuiltInScript(name string) error {
	if configs.Wrapper(name) == "" {
		return problem("write the script's text under script", "svc has no script %.60q", name)
	}
	return nil
}

func checkBareName(name string) error {
	if !fs.ValidPath(name) || name == "." || strings.Contains(name, "/") {
		return problem("write the name without a folder", "%.60q is not a file's name", name)
	}
	return nil
}

func toolsKey(tools *map[string]Tool) key {
	return newKey("tools", mapOf(checkBareName, tableOf(toolKeys)), tools,
		"Programs that keep files in home. One with a built-in tool's name replaces it.")
}

var builtInTools = sync.OnceValues(func() (map[string]Tool, error) {
	all := map[string]Tool{}
	for file, text := range configs.Tools() {
		var tools map[string]Tool
		if _, err := decode(file, text, table{toolsKey(&tools)}); err != nil {
			return nil, err
		}
		addTools(all, tools, policy.Origin{Kind: policy.FromBuiltInPreset, Name: basePreset})
	}
	return all, nil
})

// LoadToolsEarly reads the built-in tools in the background, for a caller that is about to wait for something else.
func LoadToolsEarly() {
	go func() { _, _ = builtInTools() }() // Job.Tools reports an error
}

func addTools(all, more map[string]Tool, origin policy.Origin) {
	for name, tool := range more {
		tool.Name, tool.Origin = name, origin
		all[name] = tool
	}
}

// Tools returns the built-in tools and those of the job's presets, by name, with their paths and variables expanded.
func (j *Job) Tools(dirs Dirs, system string, plan *Plan) ([]Tool, error) {
	shipped, shippedErr := builtInTools()
	sources, err := j.sources(dirs, system)
	if err := errors.Join(shippedErr, err); err != nil {
		return nil, err
	}
	all := maps.Clone(shipped)
	for _, s := range sources {
		if s.preset != nil {
			addTools(all, s.preset.tools, s.origin)
		}
	}
	env := overlay(plan.Env, map[string]string{"SVC_STATE": plan.StateDir, "HOME": dirs.Home})
	x := &expander{home: dirs.Home, dir: plan.Dir, env: env}
	var tools []Tool
	for _, name := range slices.Sorted(maps.Keys(all)) {
		tools = append(tools, x.tool(all[name]))
		if x.err != nil {
			return nil, inFile(at(x.err, "tools", name), all[name].Origin.String(), "")
		}
	}
	return tools, nil
}

// tool expands a copy of t.
func (x *expander) tool(t Tool) Tool {
	t.Read, t.Env = x.paths(t.Read, "read"), x.variables(t.Env)
	t.Closed, t.ClosedIfLogin = x.paths(t.Closed, "closed"), x.paths(t.ClosedIfLogin, "closed_if_login")
	t.Harmless = x.targets(t.Harmless, x.dir, "harmless")
	t.Unwritable = mapEntries(t.Unwritable, func(name string, env map[string]string) (string, map[string]string) {
		return name, x.variables(env)
	})
	t.Caches = mapEntries(t.Caches, func(own string, c Cache) (string, Cache) {
		c.From, c.Env = x.paths(c.From, "caches", own, "from"), x.variables(c.Env)
		return x.path(own, "caches", own), c
	})
	t.Settings = mapEntries(t.Settings, func(own string, s ToolSettings) (string, ToolSettings) {
		s.From, s.Env = x.paths(s.From, "settings", own, "from"), x.variables(s.Env)
		return x.path(own, "settings", own), s
	})
	t.Advice = mapEntries(t.Advice, func(name string, a Advice) (string, Advice) {
		a.Denied = x.targets(a.Denied, x.dir, "advice", name, "denied")
		return name, a
	})
	return t
}

func (x *expander) variables(env map[string]string) map[string]string {
	return mapEntries(env, func(name, text string) (string, string) {
		return name, x.variable(name, text, "env", name)
	})
}

// targets expands patterns of denials. Hosts, and globs that start with **, stay as they are.
func (x *expander) targets(patterns []string, dir string, keys ...string) []string {
	return x.each(patterns, keys, func(text string) (string, error) {
		if strings.HasPrefix(text, "**") || (isOnPath(text) && !strings.ContainsAny(text, "~$")) {
			return text, nil
		}
		return x.pathFrom(dir, text)
	})
}

func mapEntries[V any](entries map[string]V, change func(string, V) (string, V)) map[string]V {
	changed := make(map[string]V, len(entries))
	for name, value := range entries {
		name, value = change(name, value)
		changed[name] = value
	}
	return changed
}
