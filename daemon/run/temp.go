package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"svc/daemon/disk"
	"svc/daemon/event"
	"svc/daemon/fence"
	"svc/policy"
)

const (
	// tempName is the run's temporary folder within its own, or on macOS a symlink to it.
	tempName = "temp"
	// spareName is an emptied temporary folder that waits in the state folder for the next run.
	// Making and removing its folders would take a tenth of a short run.
	spareName = "spare-temp"

	maxLeftoversListed = 20
)

// withTemp gives the run its temporary folders for the time of work.
func (a *attempt) withTemp(folder string, work func() error) (err error) {
	if a.folder, err = filepath.EvalSymlinks(folder); err != nil {
		return err
	}
	if err := a.makeTemp(); err != nil {
		return disk.Explain(fmt.Errorf("cannot make the run's temporary folder: %w", err))
	}
	defer func() {
		if a.keepLeftovers(); !a.recycleTemp() {
			a.warn("cleanup_failed", removeTemp(a.folder))
		}
	}()
	return work()
}

func (a *attempt) makeTemp() (err error) {
	if fence.System() != "linux" {
		if a.temp, err = makeShortTemp(a.folder); err != nil {
			return err
		}
		return os.Mkdir(filepath.Join(a.temp, policy.TempDirName), 0o700)
	}
	a.temp = filepath.Join(a.folder, tempName)
	_ = syscall.Rename(filepath.Join(a.Dirs.State, spareName), a.temp) // there may be none
	return errors.Join(
		os.MkdirAll(filepath.Join(a.temp, policy.TempDirName), 0o700),
		os.MkdirAll(filepath.Join(a.temp, policy.SharedTmpName), 0o700))
}

// dropMountPoints clears from /tmp the places on which an earlier run had its grants, unless this one has too.
func (a *attempt) dropMountPoints() (err error) {
	private := filepath.Join(a.temp, policy.SharedTmpName)
	entries, _ := os.ReadDir(private) // macOS has none
	for _, e := range entries {
		if !slices.ContainsFunc(a.policy.Rules, func(r policy.Rule) bool { return r.Path == "/tmp/"+e.Name() && r.IsDir && r.Glob == "" }) {
			err = errors.Join(err, disk.RemoveTree(filepath.Join(private, e.Name())))
		}
	}
	return err
}

// recycleTemp makes the temporary folder the spare, if nothing of the job's is left in it once svc's files are gone.
func (a *attempt) recycleTemp() bool {
	entries, ok := listPlainFolder(a.temp)
	for _, e := range entries {
		path := filepath.Join(a.temp, e.Name())
		switch e.Name() {
		case policy.TempDirName, policy.SharedTmpName:
			inner, plain := listPlainFolder(path)
			ok = ok && plain && !slices.ContainsFunc(inner, func(mountPoint fs.DirEntry) bool {
				held, plain := listPlainFolder(filepath.Join(path, mountPoint.Name()))
				return e.Name() == policy.TempDirName || !plain || len(held) > 0
			})
		default:
			ok = ok && syscall.Unlink(path) == nil
		}
	}
	return ok && fence.System() == "linux" && syscall.Rename(a.temp, filepath.Join(a.Dirs.State, spareName)) == nil
}

// listPlainFolder lists path if it is still a small folder with the mode that svc gave it.
func listPlainFolder(path string) ([]fs.DirEntry, bool) {
	if info, err := os.Lstat(path); err != nil || info.Mode() != fs.ModeDir|0o700 || info.Size() > 4096 {
		return nil, false
	}
	entries, err := os.ReadDir(path)
	return entries, err == nil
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
	if info, err := os.Lstat(private); err != nil || !info.IsDir() || !a.started {
		return
	}
	entries, err := os.ReadDir(private)
	if err != nil && os.Chmod(private, 0o700) == nil { // the job closed it
		entries, err = os.ReadDir(private)
	}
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

// makeShortTemp makes a temporary folder whose path leaves room for a socket's name. It is not in /tmp,
// which jobs are often granted, and which a Mac clears of whatever is three days old.
func makeShortTemp(runDir string) (string, error) {
	parent, err := filepath.EvalSymlinks("/var/tmp")
	if err != nil {
		return "", err
	}
	temp, err := os.MkdirTemp(parent, "svc-")
	if err != nil {
		return "", err
	}
	return temp, os.Symlink(temp, filepath.Join(runDir, tempName))
}

func removeTemp(runDir string) (err error) {
	temp := filepath.Join(runDir, tempName)
	if target, notLink := os.Readlink(temp); notLink == nil {
		err = disk.RemoveTree(target)
	}
	return errors.Join(err, disk.RemoveTree(temp))
}
