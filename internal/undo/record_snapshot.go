package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"svc/internal/fsx"
	"svc/internal/state/layout"
	"svc/internal/state/trash"
)

// clonesPerFolder is how many clones share a folder. One worker fills it, so none waits for another's lock on it.
const clonesPerFolder = 256

// A Snapshot saves the write grants before a run on a system that has no gate. Seal then finds the changes by
// comparison.
type Snapshot struct {
	Dir      string   // the run's undo folder
	StateDir string   // whose trash takes the clones afterwards
	Roots    []string // the write grants
	Skip     []string // scratch, and svc's own folders
	Logs     []string // files that svc only appends to, which are not worth a real copy
	Budget   int64    // bytes of disk

	// Tests imitate macOS with these.
	clone transfer
	flags func(path string) uint32
}

// Take clones each file where the volume can, and else copies up to the budget. After an error the run can go on, but
// its changes will not be known. Once ctx ends it returns at once, even if a disk does not answer.
func (s Snapshot) Take(ctx context.Context) error {
	if s.Budget <= 0 {
		MarkIncomplete(s.Dir)
		return nil
	}
	go trash.Sweep(layout.State(s.StateDir)) // An earlier svc may have exited before its snapshot was deleted.
	done := make(chan error, 1)
	go func() { done <- s.take(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// A snapshotter records every path as if the run were about to delete it and make it anew.
type snapshotter struct {
	Snapshot
	*Journal
	files  []snapshotFile
	newest int64
}

type snapshotFile struct {
	path string
	*original
}

// take leaves the journal open, so that its lease goes on until the run is sealed.
func (s Snapshot) take(ctx context.Context) error {
	runDir, err := realPath(parent(s.Dir))
	if err != nil {
		return err
	}
	d, err := openRealFS()
	if err != nil {
		return err
	}
	defer d.close()
	if s.clone == nil {
		s.clone = cloneAt
	}
	_, name := split(s.Dir)
	t := snapshotter{Snapshot: s, Journal: NewJournal(d.root, fsx.Join(runDir, name), s.Budget)}
	for _, path := range append(slices.Clip(s.Skip), runDir) {
		t.write(&record{kind: recordSkipped, path: path})
	}
	// Until the last record, a journal that svc's death leaves behind says that nothing has changed.
	for _, root := range fsx.Outermost(s.Roots) {
		t.recordRoot(ctx, root)
	}
	t.saveFiles(ctx)
	waitForCtimeTick(t.newest)
	t.queue(&record{kind: recordUnstamped, number: time.Now().UnixNano()})
	t.queue(&record{kind: recordCompared, path: s.StateDir, number: s.Budget})
	t.flush()
	if !t.stopped && ctx.Err() == nil {
		return nil
	}
	full := t.stopped
	t.Close()
	err = discardSnapshot(s.StateDir, t.dir)
	if full {
		return errors.Join(err, fmt.Errorf(
			"cannot take a snapshot for undo: the disk is full, or the write grants hold over %d files", maxRecords))
	}
	return errors.Join(err, context.Cause(ctx))
}

// discardSnapshot waits only a moment for the deletion, which takes as long as making the snapshot did. The daemon
// finishes it in the background; after any other svc, the next snapshot does. stateDir is "" if there is no snapshot.
func discardSnapshot(stateDir, dir string) error {
	if stateDir == "" {
		return fsx.RemoveTree(dir)
	}
	bin := trash.NewBin(layout.State(stateDir))
	err := bin.Take(dir)
	fsx.WithTimeout(10*time.Millisecond, func() bool {
		bin.Empty()
		return true
	})
	return err
}

func (t *snapshotter) recordRoot(ctx context.Context, root string) {
	state := t.examine(root)
	if !state.Exists() {
		return
	}
	if state.IsDir() {
		t.write(&record{kind: recordGrant, path: root, state: state})
	}
	t.recordTree(ctx, root, state)
	t.write(&record{kind: recordVacant, path: root})
}

func (t *snapshotter) recordTree(ctx context.Context, path string, state State) {
	if t.stopped || t.skipped[path] || ctx.Err() != nil {
		return
	}
	var entries []dirEntry
	if state.IsDir() {
		why := t.whyUnwatched(path, &state)
		if why == watched {
			var err error
			if entries, err = t.list(path); err != nil {
				why = unreadable
			}
		}
		if why != watched {
			t.write(&record{kind: recordUnwatched, path: path, state: state, digest: t.outline(path, why)})
			return
		}
	}
	r := record{kind: recordSnapshot, path: path, state: state}
	switch {
	case state.IsDir():
		r.state.Xattrs = t.xattrs(path, &state)
	case isFinderFile(path, &state):
		return
	case state.IsFile() && t.isEvicted(path, &state):
		r.content = evicted
	case state.IsFile():
		r.content = inClone
	}
	t.newest = max(t.newest, state.Ctime)
	known := len(t.originals)
	if t.count() && t.queue(&r) && r.content == inClone && len(t.originals) > known { // Hard links are saved once.
		t.files = append(t.files, snapshotFile{path, t.originals[known]})
	}
	for _, e := range entries {
		t.recordTree(ctx, fsx.Join(path, e.name), e.State)
	}
}

// saveFiles goes file by file: cloning a folder in one call blocks all other work on the volume, and cannot be stopped.
func (t *snapshotter) saveFiles(ctx context.Context) {
	if t.stopped || t.mkdir(fsx.Join(t.dir, snapshotDir)) != nil {
		t.stop()
		return
	}
	batches := make([][]snapshotFile, len(t.originals)/clonesPerFolder+1)
	for _, f := range t.files {
		batches[f.number/clonesPerFolder] = append(batches[f.number/clonesPerFolder], f)
	}
	var room atomic.Int64
	room.Store(t.Budget)
	copies, closed := make([][]record, len(batches)), make([][]snapshotFile, len(batches))
	fsx.InParallel(len(batches), func(i int) { copies[i], closed[i] = t.saveBatch(ctx, batches[i], &room) })
	for _, f := range slices.Concat(closed...) { // Modes are only ever widened one at a time.
		relock := t.unlock(parent(f.path), unix.S_IRUSR|unix.S_IXUSR)
		relockFile := t.unlock(f.path, unix.S_IRUSR)
		made, _ := t.saveBatch(ctx, []snapshotFile{f}, &room)
		copies = append(copies, made)
		relockFile()
		relock()
	}
	for _, r := range slices.Concat(copies...) {
		t.queue(&r)
	}
}

// saveBatch saves files whose clones share a folder. It returns the records of those that it had to copy, and the
// files that their modes kept it from. A file that is not saved is found to be missing if the run changes it.
func (t *snapshotter) saveBatch(
	ctx context.Context, files []snapshotFile, room *atomic.Int64,
) (copies []record, closed []snapshotFile) {
	if len(files) == 0 || ctx.Err() != nil {
		return nil, nil
	}
	folderPath := parent(numberedClonePath(t.dir, files[0].number))
	_ = t.mkdir(folderPath) // It may be there; opening it tells.
	folder, err := t.openDir(folderPath)
	if err != nil {
		return nil, nil
	}
	defer closeFD(folder)
	for _, f := range files {
		if ctx.Err() != nil {
			break
		}
		dirPath, name := split(f.path)
		err := t.tryIn(dirPath, func(dir int) error {
			err := t.clone(dir, name, folder, strconv.Itoa(f.number))
			if err != nil && errors.Is(unix.Faccessat(dir, name, unix.R_OK, 0), unix.EACCES) {
				return unix.EACCES
			}
			return err
		})
		switch {
		case err == nil:
			if f.flags&lockFlags != 0 { // The clone is locked too, and could be neither moved nor removed.
				_ = fsx.Unflag(numberedClonePath(t.dir, f.number))
			}
		case errors.Is(err, unix.EACCES):
			closed = append(closed, f)
		case !slices.Contains(t.Logs, f.path):
			copies = append(copies, t.copyInstead(f, room)...)
		}
	}
	return copies, closed
}

// copyInstead returns what a copy lacks that a clone has.
func (t *snapshotter) copyInstead(f snapshotFile, room *atomic.Int64) []record {
	to := numberedClonePath(t.dir, f.number)
	if room.Add(-f.diskUse()) < 0 || t.copyInto(f.path, to, unix.O_CREAT|unix.O_EXCL) != nil {
		room.Add(f.diskUse())
		_ = t.remove(to, false)
		return nil
	}
	amended := record{kind: recordAmended, number: int64(f.number), content: inClone, state: f.State}
	amended.state.Xattrs = t.xattrs(f.path, &f.State)
	return []record{amended}
}

func numberedClonePath(dir string, number int) string {
	return dir + "/" + snapshotDir + "/" + strconv.Itoa(number/clonesPerFolder) + "/" + strconv.Itoa(number)
}
