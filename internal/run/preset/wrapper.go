package preset

import (
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"svc/internal/job"
	"svc/internal/shell"
)

// installWrapper writes a script that stands in for a program on the job's PATH. It runs in the fence like any other.
// Each has a folder of its own, so that one from an earlier run is on no PATH.
func (t *Tools) installWrapper(name string, w job.Wrapper, findProgram func(string) (string, error)) error {
	program, err := findProgram(name)
	if err != nil {
		return nil //nolint:nilerr // the job does not have the program
	}
	folder := filepath.Join(t.plan.StateDir, ".wrappers", name)
	path := filepath.Join(folder, name)
	text := fmt.Sprintf("#!/bin/sh\nprogram=%s has_network=%t\n%s", shell.Quote(program),
		t.policy.Network.HasHosts() || t.policy.Network.Direct, w.Text())
	err = t.inState(path, func(name string) error {
		temporary := t.temporary(name)
		if err := create(t.state, temporary, []byte(text)); err != nil {
			return err
		}
		return errors.Join(t.state.Chmod(temporary, 0o700), t.state.Rename(temporary, name))
	})
	if err != nil || unix.Access(path, unix.X_OK) != nil { // on a disk that is mounted noexec, the job does without
		return err
	}
	for _, variable := range w.Variables {
		setDefaults(t.plan, map[string]string{variable: path})
	}
	if len(w.Variables) == 0 {
		t.plan.Env["PATH"] = folder + string(filepath.ListSeparator) + t.plan.Env["PATH"]
	}
	return nil
}
