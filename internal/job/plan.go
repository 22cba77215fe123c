package job

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"svc/policy"
)

const sshAgent = "ssh-agent"

// Instance is what differs from run to run. The zero value gives a preview, with dummy values for all of it.
type Instance struct {
	RunID     string
	TempDir   string // $TMPDIR, as the job sees it
	FenceFile string
	AfterDir  string
	Clone     string // the top of the clone
	WorkDir   string // the clone's copy of dir
	OS        string // whose part of the presets applies; "" is this system's
}

// Plan is a job with its presets merged, ~ and $VAR expanded, and its paths absolute.
type Plan struct {
	Argv     []string
	Setup    []string
	Dir      string // where the command starts: Origin, or its copy in Clone
	Clone    string
	Origin   string // the job's dir
	Home     string
	StateDir string
	Env      map[string]string
	Layers   []policy.Layer // with the hosts of the secrets
	Secrets  map[string]Secret
	Expect   Expect
	Notify   Notify // over the settings'

	Stdin, Stdout, Stderr string
	Watch, Queue          []string
	Tripwire              []string // the job's and the settings'

	Harmless []string // absolute globs, globs that start with **, and hosts
	Logins   []Login
	Agents   []Agent
	Instead  map[string]map[string]string // variables, by the secret that they pass on if a login leaves it unused
	Links    map[string]string            // a symlink to make, and its target
	Files    map[string]string            // a file to make if it is missing, and its text
	Settings map[string]Excerpt           // a JSON file, and what to copy into it
	Carried  map[string]Carry             // by the variable that names the copy
}

// Expand makes the plan of one run. It reads the user's presets and nothing else.
func (j *Job) Expand(dirs Dirs, settings Settings, run Instance) (*Plan, error) {
	plan, err := j.expand(dirs, settings, run)
	if err != nil {
		return nil, j.errorAt(err)
	}
	return plan, nil
}

// source is a bundle and where it came from.
type source struct {
	*Bundle
	origin policy.Origin
	preset *preset
}

func (j *Job) sources(dirs Dirs, system string) ([]source, error) {
	// base goes last, so that an unknown name keeps its place in the job's list.
	presets, err := loadPresets(dirs, slices.Concat(j.Presets, []string{basePreset}), system)
	if err != nil {
		return nil, err
	}
	var base, rest []source
	for _, p := range presets {
		if s := (source{&p.Bundle, p.origin, p}); p.name == basePreset {
			base = append(base, s)
		} else {
			rest = append(rest, s)
		}
	}
	jobFile := policy.Origin{Kind: policy.FromJobFile, Name: j.File}
	sources := slices.Concat(base, rest, []source{{Bundle: &j.Bundle, origin: jobFile}})
	if j.flags != nil {
		sources = append(sources, source{Bundle: j.flags, origin: policy.Origin{Kind: policy.FromCommandLine}})
	}
	return sources, nil
}

// locate gives an error its source's file and line. Those in the job file get theirs from the caller.
func (s source) locate(err error) error {
	switch {
	case s.preset != nil:
		return inFile(err, s.origin.String(), s.preset.text)
	case s.origin.Kind == policy.FromCommandLine:
		return inFile(err, "the "+s.origin.String(), "")
	}
	return err
}

func (j *Job) expand(dirs Dirs, settings Settings, run Instance) (*Plan, error) {
	sources, err := j.sources(dirs, run.OS)
	if err != nil {
		return nil, err
	}
	x := &expander{home: dirs.Home, env: j.cleanEnv(dirs, settings, run)}
	for _, s := range sources {
		x.addEnv(s.Env)
		if x.err != nil {
			return nil, s.locate(x.err)
		}
	}
	plan := &Plan{Env: x.env, Home: dirs.Home, StateDir: dirs.JobState(j.Name), Secrets: map[string]Secret{}}
	plan.Origin = cmp.Or(x.path(j.Dir, "dir"), dirs.JobWork(j.Name))
	if !filepath.IsAbs(plan.Origin) {
		x.fail(checkDir("./"+plan.Origin), "dir")
	}
	plan.Dir, x.dir = cmp.Or(run.WorkDir, plan.Origin), plan.Origin
	plan.Clone = cmp.Or(run.Clone, run.WorkDir)
	j.expandKeys(plan, x, settings)
	if x.err != nil {
		return nil, x.err
	}
	for i, s := range sources {
		plan.addSource(x, s, sources[i+1:])
		if x.err != nil {
			return nil, s.locate(x.err)
		}
	}
	return plan, nil
}

// expandKeys expands the keys that only a job has.
func (j *Job) expandKeys(plan *Plan, x *expander, settings Settings) {
	plan.Argv, plan.Setup = x.command(j.Command, "command"), x.command(j.Setup, "setup")
	plan.Stdin = x.path(j.Stdin, "stdin")
	plan.Stdout, plan.Stderr = x.path(j.Stdout, "stdout"), x.path(j.Stderr, "stderr")
	plan.Watch, plan.Queue = x.paths(j.Watch, "watch"), x.paths(j.Queue, "queue")
	plan.Tripwire = append(x.paths(j.Tripwire, "tripwire"), settings.Tripwire...)
	plan.Notify = j.Notify
	plan.Notify.Command = x.outsideCommand(j.Notify.Command, "notify", "command")
	plan.Notify = plan.Notify.Over(settings.Notify)

	x.dir = plan.Dir // a run's evidence is where it works
	plan.Expect = Expect{
		Files:    x.paths(j.Expect.Files, "expect", "files"),
		Contains: expandMap(x, nil, j.Expect.Contains, "expect", "contains"),
		Command:  x.command(j.Expect.Command, "expect", "command"),
	}
	x.dir = plan.Origin
}

// expandMap adds entries whose keys are paths to a map, which may be nil.
func expandMap(x *expander, into, entries map[string]string, keys ...string) map[string]string {
	for _, text := range slices.Sorted(maps.Keys(entries)) {
		if into == nil {
			into = map[string]string{}
		}
		into[x.path(text, append(slices.Clip(keys), text)...)] = entries[text]
	}
	return into
}

func (p *Plan) addSource(x *expander, s source, later []source) {
	layer := policy.Layer{Origin: s.origin, Fence: p.expandFence(x, s.Fence)}
	for _, name := range slices.Sorted(maps.Keys(s.Secrets)) {
		if slices.ContainsFunc(later, func(s source) bool { return s.sets(name) }) {
			continue
		}
		secret := s.Secrets[name]
		secret.File = x.path(secret.File, "secrets", name, "file")
		secret.Command = x.outsideCommand(secret.Command, "secrets", name, "command")
		p.Secrets[name] = secret
		delete(p.Env, name)
		layer.Hosts = slices.Concat(layer.Hosts, secret.Hosts)
	}
	p.Layers = append(p.Layers, layer)
	if s.preset != nil {
		p.addPreset(x, s.preset)
		p.addCarried(x, s.preset, later)
	}
}

func (b *Bundle) sets(variable string) bool {
	_, plain := b.Env[variable]
	_, secret := b.Secrets[variable]
	return plain || secret
}

func (p *Plan) expandFence(x *expander, f policy.Fence) policy.Fence {
	// In a clone, a relative path inside the repository means the clone's copy.
	expand := func(text string) (string, error) {
		path, err := x.pathFrom(p.Dir, text)
		if _, inside := cutFolder(path, p.Clone); p.Clone != "" && !inside {
			return x.pathFrom(p.Origin, text)
		}
		return path, err
	}
	deny := f.Deny
	f.Write = x.each(f.Write, []string{"fence", "write"}, expand)
	f.Archive = x.each(f.Archive, []string{"fence", "archive"}, expand)
	f.Read = x.each(f.Read, []string{"fence", "read"}, expand)
	f.Readonly = x.each(f.Readonly, []string{"fence", "readonly"}, expand)
	f.Deny = x.each(deny, []string{"fence", "deny"}, expand)
	if p.Dir != p.Origin { // the original is readable too, so it needs the same rules
		f.Deny = slices.Compact(slices.Sorted(slices.Values(append(f.Deny, x.paths(deny, "fence", "deny")...))))
	}
	f.Sockets = x.each(f.Sockets, []string{"fence", "sockets"}, func(text string) (string, error) {
		if text == sshAgent {
			return text, nil
		}
		return expand(text)
	})
	return f
}

func (p *Plan) addPreset(x *expander, from *preset) {
	p.Harmless = append(p.Harmless, x.targets(from.harmless, p.Dir, "harmless")...)
	if login := from.login; len(login.Secrets)+len(login.Files) > 0 {
		login.Preset, login.Files = from.name, x.paths(login.Files, "login", "files")
		p.Logins = append(p.Logins, login)
	}
	p.Instead = overlay(p.Instead, from.instead)
	p.addAgent(x, from)
	p.Files = expandMap(x, p.Files, from.files, "files")
	for file, e := range from.settings {
		target, source := x.path(file, "settings", file), x.path(e.From, "settings", file, "from")
		p.Settings = overlay(p.Settings, map[string]Excerpt{target: {source, e.Keys}})
	}
	links := make(map[string]string, len(from.links))
	for link, target := range from.links {
		links[link] = x.path(target, "links", link)
	}
	p.Links = expandMap(x, p.Links, links, "links")
}
