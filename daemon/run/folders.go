package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"svc/daemon/disk"
	"svc/daemon/event"
	"svc/daemon/fence"
	"svc/policy"
)

const maxLeftoversListed = 20

// withTemp gives the run its temporary folders for the time of work.
func (a *attempt) withTemp(folder string, work func() error) (err error) {
	if a.folder, err = filepath.EvalSymlinks(folder); err != nil {
		return err
	}
	inner := []string{policy.TempDirName}
	if fence.System() == "linux" {
		a.temp, inner = filepath.Join(a.folder, tempName), append(inner, policy.SharedTmpName)
		err = os.Mkdir(a.temp, 0o700)
	} else {
		a.temp, err = makeShortTemp(a.folder)
	}
	for _, name := range inner {
		if err == nil {
			err = os.Mkdir(filepath.Join(a.temp, name), 0o700)
		}
	}
	if err != nil {
		return disk.Explain(fmt.Errorf("cannot make the run's temporary folder: %w", err))
	}
	defer func() {
		a.keepLeftovers()
		a.warn("cleanup_failed", removeTemp(a.folder))
	}()
	return work()
}

// withScratchFolder is withTemp for work that leaves no record.
func (a *attempt) withScratchFolder(work func() error) error {
	if err := os.MkdirAll(a.Dirs.State, 0o700); err != nil {
		return err
	}
	folder, err := os.MkdirTemp(a.Dirs.State, "check-")
	if err != nil {
		return disk.Explain(err)
	}
	defer func() { _ = disk.RemoveTree(folder) }()
	return a.withTemp(folder, work)
}

// keepLeftovers keeps what the job left in its private /tmp, and reports it: the script may have meant the real one.
func (a *attempt) keepLeftovers() {
	private, kept := filepath.Join(a.temp, policy.SharedTmpName), filepath.Join(a.folder, "tmp")
	if info, err := os.Lstat(private); err != nil || !info.IsDir() || a.policy == nil || a.denials == nil {
		return
	}
	_ = os.Chmod(private, 0o700) // if the job closed it and this fails, ReadDir says so
	entries, err := os.ReadDir(private)
	listed := 0
	for _, e := range entries {
		path := "/tmp/" + e.Name()
		if a.policy.Decide(path).Subject == "/tmp" && listed < maxLeftoversListed {
			listed++
			a.deny(event.Denial{Op: "write", Path: path, Rule: "private /tmp: kept in " + kept})
		}
	}
	if listed > 0 {
		err = os.Rename(private, kept)
	}
	a.warn("cleanup_failed", err)
}

func (a *attempt) makeJobFolders() error {
	folders := []string{a.plan.StateDir}
	if a.plan.Origin == a.Dirs.JobWork(a.Job.Name) {
		folders = append(folders, a.plan.Origin)
	}
	for _, folder := range folders {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return disk.Explain(fmt.Errorf("cannot make the job's folder: %w", err))
		}
	}
	return nil
}

// furnishState puts the presets' files and links into $SVC_STATE, where earlier runs may have planted anything.
func (a *attempt) furnishState() error {
	if len(a.plan.Files)+len(a.plan.Links) == 0 {
		return nil
	}
	root, err := os.OpenRoot(a.plan.StateDir)
	if err != nil {
		return err
	}
	defer root.Close()
	place := func(path string, create func(name string) error) {
		name, placeErr := filepath.Rel(a.plan.StateDir, path)
		if placeErr == nil {
			placeErr = root.MkdirAll(filepath.Dir(name), 0o700)
		}
		if placeErr == nil {
			placeErr = create(name)
		}
		if placeErr != nil && !errors.Is(placeErr, fs.ErrExist) {
			err = fmt.Errorf("cannot make %s, which must lie in $SVC_STATE: %w", path, placeErr)
		}
	}
	for path, text := range a.plan.Files {
		place(path, func(name string) error {
			file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return err
			}
			_, err = file.WriteString(text)
			return errors.Join(err, file.Close())
		})
	}
	for path, target := range a.plan.Links {
		place(path, func(name string) error { return relink(root, name, target) })
	}
	return err
}

// relink makes name a symlink to target while that exists. What the job has put there instead stays.
func relink(root *os.Root, name, target string) error {
	_, missing := os.Stat(target)
	if old, err := root.Readlink(name); err == nil && (old != target || missing != nil) {
		if err := root.Remove(name); err != nil {
			return err
		}
	}
	if missing != nil {
		return nil
	}
	return root.Symlink(target, name)
}
