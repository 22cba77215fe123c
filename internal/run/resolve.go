package run

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"svc/internal/fence/backend"
	"svc/internal/fsx"
	"svc/internal/job"
	"svc/internal/run/outside"
	"svc/internal/run/preset"
	"svc/internal/secret"
	"svc/internal/state/layout"
	"svc/internal/state/store"
	"svc/policy"
)

// instance is one run of a job, before anything is resolved.
type instance struct {
	dirs     job.Dirs
	settings job.Settings
	guard    *outside.Guard

	job      *job.Job
	system   string
	kind     policy.FenceKind
	id       string
	afterDir string
	folder   layout.Run // resolved
	temp     string
	clone    string // the top of the job's clone, if it has one
	prefix   string // from there to where it works
}

// setup is an instance with its variables expanded and its policy resolved.
type setup struct {
	*instance
	plan       *job.Plan
	policy     *policy.Policy
	outside    *outside.Job
	tools      *preset.Tools
	program    string
	programErr error // why there is no program; a fence can be explained even so
}

// Resolve returns the plan and the policy that a run of the job would get on a system. It changes nothing.
func Resolve(
	system string, dirs job.Dirs, settings job.Settings, records *store.Store, j *job.Job,
) (*job.Plan, *policy.Policy, error) {
	inst := &instance{
		dirs: dirs, settings: settings, guard: outside.NewGuard(dirs, settings),
		job: j, system: system, afterDir: lastAfterDir(records, dirs, j), temp: "/private/var/tmp/svc-RUN",
	}
	inst.kind = policy.KindOf(system, system == backend.OS() && backend.LacksNamespaces())
	if inst.kind == policy.Landlock {
		inst.temp = "/var/tmp/svc-RUN/" + policy.InnerTempName
	}
	if j.Clone {
		inst.clone = filepath.Join(clonesDir(dirs, j.Name), "RUN")
		_, inst.prefix, _ = findRoot(dirs, settings, j) // only a run needs the repository
	}
	plan, err := inst.expand()
	if err != nil {
		return nil, nil, err
	}
	s, err := inst.resolve(plan, ignoreWarning)
	if err != nil {
		return plan, nil, err
	}
	return plan, s.policy, nil
}

// Resolve returns the plan and the policy that a run of the job would get on this system.
func (r *Runner) Resolve(j *job.Job) (*job.Plan, *policy.Policy, error) {
	return Resolve(backend.OS(), r.Dirs, r.Settings, r.Store, j)
}

// newInstance makes a temporary folder for the run whose own folder is given. The caller calls removeTemp.
func (r *Runner) newInstance(j *job.Job, id, afterDir, folder string) (*instance, error) {
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return nil, err
	}
	if afterDir == "" {
		afterDir = lastAfterDir(r.Store, r.Dirs, j)
	}
	inst := &instance{
		dirs: r.Dirs, settings: r.Settings, guard: r.guard,
		job: j, system: backend.OS(), id: id, afterDir: afterDir, folder: layout.Run(folder),
	}
	job.LoadToolsEarly()
	inst.kind = policy.KindOf(inst.system, backend.TryNamespaces() != nil)
	if inst.temp, err = makeTemp(inst.kind, inst.folder); err != nil {
		return nil, fsx.Explain(fmt.Errorf("cannot make the run's temporary folder: %w", err))
	}
	return inst, nil
}

// prepare makes the job's folders, and resolves its policy.
func (inst *instance) prepare(warn warnFunc) (*setup, error) {
	plan, err := inst.expand()
	if err != nil {
		return nil, err
	}
	if err := inst.makeJobFolders(plan); err != nil {
		return nil, err
	}
	if err := secret.MoveOld(inst.dirs); err != nil {
		return nil, err
	}
	return inst.resolve(plan, warn)
}

// provision refuses a job that cannot safely start. To any other it gives its presets' files and its secrets.
func (s *setup) provision(ctx context.Context) ([]secret.Secret, error) {
	if s.programErr != nil && len(s.plan.Setup) == 0 { // a setup may yet make the program
		return nil, s.programErr
	}
	if err := s.outside.RefuseForeignLinks(); err != nil {
		return nil, err
	}
	if err := preset.InstallFiles(s.plan, s.outside, s.id); err != nil {
		return nil, err
	}
	if err := s.installTools(); err != nil {
		return nil, err
	}
	secrets, err := preset.LoadSecrets(ctx, s.job, s.plan, s.outside, secret.Store(s.dirs.Secrets()))
	for _, loaded := range secrets {
		s.policy.Network.SecretHosts = append(s.policy.Network.SecretHosts, loaded.Hosts...)
	}
	return secrets, err
}

// tempInside is the temporary folder as the job names it.
func (inst *instance) tempInside() string { return policy.TempInside(inst.kind, inst.temp) }

func (inst *instance) expand() (*job.Plan, error) {
	return inst.job.Expand(inst.dirs, inst.settings, job.Instance{
		RunID: inst.id, AfterDir: inst.afterDir, OS: inst.system,
		Clone: inst.clone, WorkDir: filepath.Join(inst.clone, inst.prefix),
		TempDir:   filepath.Join(inst.tempInside(), policy.TempDirName),
		FenceFile: filepath.Join(inst.tempInside(), policy.FenceFileName),
	})
}

func (inst *instance) makeJobFolders(plan *job.Plan) error {
	folders := []string{plan.StateDir}
	if plan.Origin == inst.dirs.JobWork(inst.job.Name) {
		folders = append(folders, plan.Origin)
	}
	for _, folder := range folders {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return fsx.Explain(fmt.Errorf("cannot make the job's folder: %w", err))
		}
	}
	return nil
}

// lastAfterDir lets a follower be run by hand, on what the jobs before it last did.
func lastAfterDir(records *store.Store, dirs job.Dirs, j *job.Job) string {
	if len(j.After) == 0 {
		return ""
	}
	var newest store.Run
	for _, name := range j.After {
		last, err := records.Latest(name)
		if err == nil && last.Outcome == store.OK && last.Ended.After(newest.Ended) {
			newest = last
		}
	}
	if newest.Dir == "" {
		return dirs.JobWork(j.After[0])
	}
	return newest.Dir
}

// resolve finds the job's program, and resolves its policy.
func (inst *instance) resolve(plan *job.Plan, warn warnFunc) (*setup, error) {
	warn("path_skipped", dropStuckPath(plan.Env))
	tools, err := preset.ChooseTools(inst.job, inst.dirs, inst.system, plan)
	if err != nil {
		return nil, err
	}
	program, programErr := findProgram(plan, plan.Argv[0])
	s, err := inst.resolvePolicy(plan, tools, program)
	if err != nil {
		return nil, err
	}
	s.programErr = programErr
	return s, nil
}

func (inst *instance) resolvePolicy(plan *job.Plan, tools *preset.Tools, program string) (*setup, error) {
	req := policy.Request{
		OS: inst.system, Home: inst.dirs.Home, Dir: plan.Origin, Layers: plan.Layers,
		NoNamespaces: inst.kind == policy.Landlock,
		Path:         filepath.SplitList(plan.Env["PATH"]), Program: program, Logins: tools.Logins,
		State: plan.StateDir, Temp: inst.temp,
		Own: inst.dirs.Own(), Config: inst.dirs.Config, Secrets: inst.dirs.Secrets(),
		Data: inst.dirs.Data, Binaries: ownBinaries(inst.dirs),
		Planted: inst.guard.PlantedLinks(), Answers: linkAnswers(),
	}
	req.Clone = plan.Clone
	if dir := plan.Env["SVC_AFTER_DIR"]; dir != "" && len(inst.job.After) > 0 {
		req.Inputs = append(req.Inputs, withRestOfClone(inst.dirs, inst.job.After, dir)...)
	}
	if check := plan.Expect.Command; len(check) > 0 && filepath.IsAbs(check[0]) {
		req.Inputs = append(req.Inputs, check[0])
	}
	wantsAgent := func(l policy.Layer) bool { return slices.Contains(l.Sockets, "ssh-agent") }
	if slices.ContainsFunc(req.Layers, wantsAgent) {
		req.SSHAgent = findSSHAgent()
		plan.Env["SSH_AUTH_SOCK"] = req.SSHAgent
		req.Layers = append(slices.Clone(req.Layers), sshSettings(inst.dirs.Home))
	}
	if err := inst.addArchives(&req); err != nil {
		return nil, err
	}
	p, err := policy.Resolve(req)
	if err != nil {
		return nil, fmt.Errorf("cannot resolve the fence: %w", err)
	}
	p.Dir = filepath.Join(p.Dir, inst.prefix)
	files := inst.guard.For(inst.job.Name, p, inst.temp)
	return &setup{instance: inst, plan: plan, policy: p, outside: files, tools: tools, program: program}, nil
}

// ownBinaries returns this binary and the one that the service starts, as far as there are any.
func ownBinaries(dirs job.Dirs) []string {
	var paths []string
	if running, err := os.Executable(); err == nil {
		paths = append(paths, running)
	}
	if installed, err := os.Readlink(layout.State(dirs.State).ServiceProgram()); err == nil {
		paths = append(paths, installed)
	}
	return paths
}
