package undo

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"svc/daemon/disk"
)

// Snapshot saves the roots, less the skipped paths, before a run on a system that has no gate. It clones them where
// it can, and else copies up to budget bytes. Seal then finds the changes by comparison.
//
// After an error the run can go on, but its changes will not be known.
func Snapshot(dir string, roots []string, budget int64, skip ...string) error {
	_, err := snapshot(dir, roots, budget, skip, func(d realFS, from, to string) error { return d.between("clone", from, to, cloneAt) })
	return err
}

type snapshotter struct {
	*Journal
	skip   []string
	newest int64
}

// snapshot records every path as if the run were about to delete it and make it anew.
// The journal stays open so that its lease goes on until the run is sealed.
func snapshot(dir string, roots []string, budget int64, skip []string, clone func(d realFS, from, to string) error) (*Journal, error) {
	runDir, err := realPath(parent(dir))
	if err != nil {
		return nil, err
	}
	d, err := openRealFS()
	if err != nil {
		return nil, err
	}
	defer d.close()
	_, name := split(dir)
	s := snapshotter{Journal: NewJournal(d.root, child(runDir, name), budget), skip: append(slices.Clip(skip), runDir)}
	for _, path := range s.skip {
		s.write(&record{kind: recordSkipped, path: path})
	}
	for _, root := range outermost(roots) {
		s.saveRoot(root, budget, clone)
	}
	if s.stopped {
		s.Close()
		if err := disk.RemoveTree(s.dir); err != nil || budget <= 0 {
			return nil, err
		}
		return nil, fmt.Errorf("cannot take a snapshot for undo: the disk is full, or the write grants hold over %d files", maxRecords)
	}
	s.shelf.close()
	outwait(s.newest)
	return s.Journal, nil
}

func outermost(roots []string) (outer []string) {
	for _, root := range slices.Sorted(slices.Values(roots)) {
		if !slices.ContainsFunc(outer, func(o string) bool { return within(root, o) }) {
			outer = append(outer, root)
		}
	}
	return outer
}

func (s *snapshotter) saveRoot(root string, budget int64, clone func(d realFS, from, to string) error) {
	if state := s.examine(root); state.Exists() && !s.stopped {
		content := untouched
		if !slices.ContainsFunc(s.skip, func(path string) bool { return within(path, root) }) {
			tree := clonePath(s.dir, len(s.cloned))
			if err := s.mkdir(parent(tree)); (err == nil || errors.Is(err, unix.EEXIST)) && clone(s.realFS, root, tree) == nil {
				content = inClone
				s.write(&record{kind: recordCloned, path: root, number: budget})
			} else {
				_ = disk.RemoveTree(tree)
			}
		}
		s.saveTree(root, state, content)
		s.write(&record{kind: recordVacant, path: root})
	}
}

func (s *snapshotter) saveTree(path string, state State, content fate) {
	if s.stopped || s.skipped[path] {
		return
	}
	var entries []dirEntry
	if state.IsDir() {
		var err error
		if entries, err = s.list(path); err != nil { // What svc cannot list, the job cannot either.
			s.write(&record{kind: recordSkipped, path: path})
			return
		}
		state.Xattrs = s.xattrs(path, &state)
	}
	s.newest = max(s.newest, state.Ctime)
	if s.write(&record{kind: recordSnapshot, path: path, state: state, content: content}) {
		s.copy(path, s.before[path])
	}
	for _, e := range entries {
		s.saveTree(child(path, e.name), e.State, content)
	}
}

func clonePath(dir string, index int) string {
	return child(child(dir, snapshotDir), strconv.Itoa(index))
}

// adopt moves a file that may have changed from its cloned tree to the store.
func (s *sealer) adopt(path string, o *original) {
	o.content = lost
	i := slices.IndexFunc(s.cloned, func(root string) bool { return within(path, root) })
	if i < 0 || o.Size > s.budget || s.makeShelf(s.dir, o.number) != nil {
		return
	}
	_ = s.between("keep", clonePath(s.dir, i)+path[len(s.cloned[i]):], blobPath(s.dir, o.number), unix.Renameat)
	if s.holds(o.number, o.Size) {
		o.content, s.budget = saved, s.budget-o.Size
		o.Xattrs = s.xattrs(blobPath(s.dir, o.number), &o.State)
	}
}
