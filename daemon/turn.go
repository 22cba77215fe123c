package daemon

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"svc/daemon/disk"
	"svc/daemon/job"
	"svc/daemon/store"
)

// turnPause is how soon to try again for a turn that another process has.
const turnPause = 200 * time.Millisecond

// obstacle is why a run cannot start: for now if pause says when to try again, else at all.
type obstacle struct {
	reason string
	pause  time.Duration
}

func reasonGroup(group string) string { return "another job of group " + group + " is running" }

// takeTurn holds overlap, quarantine, pause and group across all of svc's processes. Release is nil unless the job
// may run now. A process that dies gives up its turn by that.
func takeTurn(records *store.Store, j *job.Job, trigger string, patient bool) (release func(), _ obstacle, _ error) {
	releaseJob, err := tryLock(records, "job", j.Name)
	if releaseJob == nil {
		if patient {
			return nil, obstacle{ReasonRunning, turnPause}, err
		}
		return nil, obstacle{reason: ReasonRunning}, err
	}
	// Only now: the run before may have ended in a quarantine.
	if reason := heldBack(records, j.Name, trigger); reason != "" {
		releaseJob()
		return nil, obstacle{reason: reason}, nil
	}
	if j.Group == "" {
		return releaseJob, obstacle{}, nil
	}
	releaseGroup, err := tryLock(records, "group", j.Group)
	if releaseGroup == nil {
		releaseJob()
		return nil, obstacle{reasonGroup(j.Group), turnPause}, err
	}
	return func() { releaseGroup(); releaseJob() }, obstacle{}, nil
}

// tryLock returns nil if someone else has the lock.
func tryLock(records *store.Store, kind, name string) (release func(), err error) {
	sum := sha256.Sum256([]byte(name)) // a group's name is any text
	path := filepath.Join(records.Dir(), "turns", fmt.Sprintf("%s-%x", kind, sum[:12]))
	file, err := disk.Open(path, os.O_CREATE)
	if errors.Is(err, fs.ErrNotExist) {
		_ = os.Mkdir(filepath.Dir(path), 0o700)
		file, err = disk.Open(path, os.O_CREATE)
	}
	if err == nil {
		if err = disk.Flock(file, syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return func() { disk.Unlock(file) }, nil
		}
		_ = file.Close()
	}
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, disk.Explain(fmt.Errorf("cannot record a run of %s: %w", name, err))
}
