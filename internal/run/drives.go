package run

import (
	"errors"

	"svc/internal/fsx"
	"svc/internal/hint"
	"svc/internal/job"
	"svc/internal/run/mounts"
	"svc/internal/shell"
	"svc/internal/state/store"
	"svc/policy"
)

// checkDrives refuses a job while a drive of its grants is away. It returns the mount points that are new to the job.
func checkDrives(records *store.Store, s *setup) (found []string, err error) {
	state, err := records.JobState(s.job.Name)
	if err != nil {
		return nil, err
	}
	found, err = mounts.Check(s.policy, state.Mounts, testedMounts(s))
	if absent, ok := errors.AsType[*mounts.AbsentError](err); ok {
		return nil, hint.With(err, "mount it; or, if that is meant to be a plain folder now, run: "+
			"svc allow %s --unmounted %s", job.DisplayName(s.job.Name), shell.Quote(absent.Point))
	}
	return found, err
}

// requireDrives is checkDrives for a run, which also has later runs expect the drives that it found.
func requireDrives(records *store.Store, s *setup) error {
	found, err := checkDrives(records, s)
	if len(found) == 0 {
		return err
	}
	return records.UpdateJob(s.job.Name, func(state *store.JobState) { state.ExpectMounts(found, true) })
}

// testedMounts returns the mount points that the job tests for, on the system whose fence would give it a wrong answer.
func testedMounts(s *setup) []string {
	if s.system != policy.Linux {
		return nil
	}
	cmd := shell.Command{Argv: s.plan.Argv, Env: s.plan.Env, Dir: s.policy.Dir, Home: s.dirs.Home}
	return mounts.Tested(cmd, s.readScript)
}

// readScript returns the text of a script that the job could read itself, or "".
func (s *setup) readScript(path string) string {
	const maxScript = 256 << 10
	path, _, err := fsx.RealPath(path)
	if err != nil || s.policy.IsClosed(path) || s.policy.IsPrivate(path) {
		return ""
	}
	file, err := s.outside.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := fsx.ReadSmallFile(file, maxScript) // a larger file is no script
	return string(text)
}
