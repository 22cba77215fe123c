package preset

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"svc/internal/denial"
	"svc/internal/fsx"
	"svc/internal/job"
	"svc/internal/run/outside"
	"svc/policy"
)

// Tools makes the programs that keep files in home work in one run. ChooseTools comes before the policy is resolved,
// and Install after.
type Tools struct {
	plan      *job.Plan
	home      string
	all, used []job.Tool
	project   *project
	hidden    []denial.Denial
	copied    []string // the user's files that the job has a copy of
	logins    []string // files that svc's own grants leave out, resolved
	unlisted  []string // the folders around those, which are granted entry by entry

	// Set by Install.
	policy *policy.Policy
	files  *outside.Job
	state  *os.Root
	runID  string
}

// ChooseTools finds the tools that a job uses, and adds their variables and read grants to its plan.
// It changes nothing on disk.
func ChooseTools(j *job.Job, dirs job.Dirs, system string, plan *job.Plan) (*Tools, error) {
	all, err := j.Tools(dirs, system, plan)
	if err != nil {
		return nil, err
	}
	t := &Tools{plan: plan, home: dirs.Home, all: all, project: surveyProject(plan, dirs.Home)}
	firstAdded := len(plan.Layers)
	t.surveyCarried()
	for _, tool := range all {
		plan.Harmless = append(plan.Harmless, tool.Harmless...)
		fence := policy.Fence{Read: openSettings(tool)}
		if t.project.uses(tool) {
			t.used = append(t.used, tool)
			setDefaults(t.plan, tool.Env)
			plan.Harmless = slices.Concat(plan.Harmless,
				triedAbove(plan.Dir, tool), triedAbove(plan.Env["TMPDIR"], tool))
			fence.Read, fence.MacOS = append(fence.Read, tool.Read...), tool.MacOS
			for _, own := range slices.Sorted(maps.Keys(tool.Caches)) {
				fence.Read = append(fence.Read, foldersToRead(tool.Caches[own])...)
			}
		}
		// Like any preset's, these give way to the job's own rules.
		if len(fence.Read)+len(fence.MacOS) > 0 {
			plan.Layers = append(plan.Layers, policy.Layer{Origin: tool.Origin, Fence: fence})
		}
	}
	t.closeLogins(firstAdded)
	return t, nil
}

// triedAbove returns the paths above dir that a tool tries, and by whose refusal it misses nothing.
func triedAbove(dir string, tool job.Tool) (paths []string) {
	listsParents := slices.Contains(tool.MacOS, policy.MacParents)
	for dir = fsx.Real(dir); (listsParents || len(tool.LooksAbove) > 0) && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if listsParents {
			paths = append(paths, dir)
		}
		for _, name := range tool.LooksAbove {
			if path := fsx.Join(dir, name); !fsx.Exists(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// OnlyLookedUp reports whether a denial is of a name that a tool resolves whether or not it has anything to fetch.
func (t *Tools) OnlyLookedUp(d denial.Denial) bool {
	return d.Op == denial.Resolve && slices.ContainsFunc(t.used, func(tool job.Tool) bool {
		isUnnamed := d.Host == "" && len(tool.LooksUp) > 0 // a Mac does not say which name it was
		return isUnnamed || slices.ContainsFunc(tool.LooksUp, d.Matches)
	})
}

// OnlyListedAbove reports whether a refused read is of a folder that its program lists as it starts, and does without:
// one above dir, or the account's home, which need not be $HOME.
func (t *Tools) OnlyListedAbove(dir string, d denial.Denial) bool {
	if !slices.ContainsFunc(t.all, func(tool job.Tool) bool { return slices.Contains(tool.ListsAbove, d.Program) }) {
		return false
	}
	account, err := user.Current()
	return fsx.Within(filepath.Dir(dir), d.Path) || (err == nil && d.Path == account.HomeDir)
}

// Run is what Install needs of a run.
type Run struct {
	ID          string
	Policy      *policy.Policy
	Files       *outside.Job
	FindProgram func(string) (string, error) // on the job's PATH
}

// Install gives the tools their caches, settings and wrappers.
func (t *Tools) Install(run Run) (err error) {
	t.policy, t.files, t.runID = run.Policy, run.Files, run.ID
	if t.state, err = os.OpenRoot(t.plan.StateDir); err != nil {
		return err
	}
	defer t.state.Close()
	for _, tool := range t.used {
		for _, own := range slices.Sorted(maps.Keys(tool.Caches)) {
			t.showCache(own, tool.Caches[own])
		}
		for name, env := range tool.Unwritable {
			if !t.mayWriteInDir(name) {
				setDefaults(t.plan, env)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(tool.Wrappers)) {
			if err := t.installWrapper(name, tool.Wrappers[name], run.FindProgram); err != nil {
				return fmt.Errorf("cannot put the wrapper for %s in $SVC_STATE: %w", name, err)
			}
		}
	}
	t.linkGrantedCaches()
	for _, tool := range t.all {
		for own, settings := range tool.Settings {
			if err := t.copySettings(own, settings); err != nil && t.project.uses(tool) {
				return err
			} else if err != nil {
				t.noteHidden(firstExisting(settings.From), err.Error())
			}
		}
	}
	return nil
}

func setDefaults(plan *job.Plan, env map[string]string) {
	for name, value := range env {
		if _, isSecret := plan.Secrets[name]; !isSecret && !isSetInAnyCase(plan.Env, name) {
			plan.Env[name] = value
		}
	}
}

// mayWriteInDir reports whether the job can write its dir, or a path in it that has this name.
func (t *Tools) mayWriteInDir(name string) bool {
	dir := t.policy.Dir
	return t.policy.Decide(fsx.Join(dir, name)).Access == policy.Write ||
		slices.ContainsFunc(t.policy.WriteRoots(), func(root string) bool {
			return fsx.Within(root, dir) && slices.Contains(strings.Split(root[len(dir):], "/"), name)
		})
}

func (t *Tools) noteHidden(path, why string) {
	t.hidden = append(t.hidden, denial.Denial{Op: denial.Hidden, Path: path, Rule: why})
}

// Hidden lists the user's files that the run's tools did without, and never asked the fence for.
// It is for when the job has ended.
func (t *Tools) Hidden() []denial.Denial {
	return slices.Concat(t.hidden, t.hiddenKeys(), t.hiddenCaches())
}

// Advice says what to do about a denial, or returns "". The longest pattern that matches decides.
func (t *Tools) Advice(d denial.Denial) (text string) {
	longest := 0
	for _, tool := range t.all {
		for _, name := range slices.Sorted(maps.Keys(tool.Advice)) {
			for _, pattern := range tool.Advice[name].Denied {
				if len(pattern) > longest && d.Matches(pattern) {
					text, longest = tool.Advice[name].Text, len(pattern)
				}
			}
		}
	}
	return cmp.Or(t.loginAdvice(d), text)
}

func firstExisting(paths []string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// inState calls write with the name of a path in $SVC_STATE.
func (t *Tools) inState(path string, write func(name string) error) error {
	return inState(t.state, path, write)
}

// temporary is a name for a file on its way to name, which no other run of the job has.
func (t *Tools) temporary(name string) string {
	return filepath.Join(filepath.Dir(name), ".svc-"+cmp.Or(t.runID, fmt.Sprint(os.Getpid())))
}
