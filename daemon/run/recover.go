package run

import (
	"errors"
	"os"
	"path/filepath"

	"svc/daemon/disk"
	"svc/daemon/fence"
	"svc/daemon/store"
)

// tempName is the run's temporary folder within its own, or on macOS a symlink to it.
const tempName = "temp"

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

// Recover records as interrupted the runs whose svc has died, and clears away what they left.
func (h *Host) Recover() ([]store.Run, error) {
	runs, err := h.Store.Recover()
	for _, record := range runs {
		a := attempt{Host: h, record: record}
		folder := h.Store.RunDir(record.Job, record.ID)
		a.warn("cleanup_failed", errors.Join(fence.EndStrays(folder), removeTemp(folder)))
	}
	return runs, err
}
