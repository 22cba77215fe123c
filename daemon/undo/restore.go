package undo

import (
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"svc/hint"
)

// Apply carries the plan out, calling step (which may be nil) as it goes. Each step can be repeated, so after an
// error or a crash a new plan finishes the work.
func (p *Plan) Apply(step func(done, total int)) error {
	in, err := p.manifest.inspect()
	if err != nil {
		return err
	}
	defer in.close()
	// A person may have taken their time over the plan.
	current, err := in.plan(p.options)
	if err != nil {
		return err
	}
	if !current.Possible() || !slices.Equal(current.pending, p.pending) {
		return hint.With(errors.New("files have changed since the plan was made, so nothing was touched"), "run the same command again")
	}
	r := newRestorer(in, p.pending)
	r.step = step
	if err := r.run(current); err != nil {
		return hint.With(err, "nothing is lost: remove the cause, then run the same command again to finish")
	}
	return nil
}

// A restorer first gathers every old file under a staging name close to where it belongs, so that swaps and chains of
// renames need no order, and so that nothing is removed before all that needs disk space has succeeded.
type restorer struct {
	*inspector
	changes  []*Change
	staging  map[*Change]string
	claims   map[string]int  // how many changes want the file at a path
	copies   map[int]string  // where the old content of hard links was first staged
	repaired map[uint64]bool // inodes that are kept
	step     func(done, total int)
	done     int
}

func newRestorer(in *inspector, changes []*Change) *restorer {
	r := &restorer{
		inspector: in, changes: changes,
		staging: map[*Change]string{}, claims: map[string]int{}, copies: map[int]string{}, repaired: map[uint64]bool{},
	}
	lasting := map[string]string{} // for a folder that is yet to be made, the nearest one that stays
	prefix := fmt.Sprintf(".svc-undo-%08x-", crc32.ChecksumIEEE([]byte(in.dir)))
	for i, c := range changes {
		dir := parent(c.Path)
		if above, ok := lasting[dir]; ok {
			dir = above
		}
		if c.restoresFolder() {
			lasting[c.Path] = dir
		} else if c.Before.Exists() && !c.Before.IsDir() {
			r.staging[c] = child(dir, prefix+fmt.Sprint(i))
			if c.At != "" {
				r.claims[c.At]++
				r.repaired[in.find(c.At).After.Ino] = true
			}
		}
	}
	return r
}

func (r *restorer) run(plan *Plan) error {
	begun := plan.begun
	if begun == nil {
		begun = &progress{}
		for _, c := range r.changes {
			begun.paths = append(begun.paths, c.Path)
		}
		if err := begun.write(r.dir); err != nil {
			return err
		}
	}
	if !begun.staged {
		if err := r.each(slices.All, r.stage); err != nil {
			return err
		}
		begun.staged = true
		if err := begun.write(r.dir); err != nil {
			return err
		}
	}
	r.done = len(r.changes)
	if err := r.each(slices.Backward, r.clear); err != nil {
		return err
	}
	if err := r.each(slices.All, r.place); err != nil {
		return err
	}
	return r.finish(plan.settled)
}

func (r *restorer) each(order func([]*Change) iter.Seq2[int, *Change], do func(*Change) error) error {
	for _, c := range order(r.changes) {
		if err := do(c); err != nil {
			return err
		}
		if r.done++; r.step != nil {
			r.step(r.done, 4*len(r.changes))
		}
	}
	return nil
}

func (r *restorer) has(path string) bool {
	s, _ := r.stat(path)
	return s.Exists()
}

// stage readies one old file. A file that still exists keeps its inode, and with that its other names.
func (r *restorer) stage(c *Change) error {
	staged := r.staging[c]
	switch {
	case staged == "":
		return nil
	case c.At == c.Path && r.has(c.Path):
		return r.repair(c, c.Path)
	case c.moved() && r.has(staged):
		return r.repair(c, staged)
	case c.moved() && r.has(c.At):
		transfer := unix.Renameat
		if r.claims[c.At] > 1 {
			transfer = linkAt
		}
		if err := r.between("move back", c.At, staged, transfer); err != nil {
			return err
		}
		return r.repair(c, staged)
	case c.Before.IsFile() && c.blob == 0: // Someone removed it in the middle of the undo.
		return nil
	}
	if err := r.recreate(c, staged); err != nil {
		return err
	}
	return r.setAttributes(staged, &c.Before)
}

func (r *restorer) repair(c *Change, path string) error {
	if now, _ := r.stat(path); c.blob != 0 && (now.Size != c.Before.Size || !r.startsWith(path, r.blobOf(c), now.Size)) {
		if err := r.pour(r.blobOf(c), path, unix.O_TRUNC); err != nil {
			return err
		}
	}
	return r.setAttributes(path, &c.Before)
}

func (r *restorer) recreate(c *Change, staged string) error {
	if c.Before.IsFile() && !r.has(r.blobOf(c)) { // It has left the store already.
		return nil
	}
	if err := r.remove(staged, false); err != nil { // It may be half a copy.
		return err
	}
	switch first := r.copies[c.blob]; {
	case c.Before.IsSymlink():
		return r.at("create", staged, func(dir int, name string) error { return unix.Symlinkat(c.Before.Target, dir, name) })
	case !c.Before.IsFile():
		return r.at("create", staged, func(dir int, name string) error { return mkfifoAt(dir, name, staged) })
	case first != "" && r.between("link", first, staged, linkAt) == nil:
		return nil
	case c.Before.Links == 1 && r.between("move back", r.blobOf(c), staged, unix.Renameat) == nil:
		return nil
	}
	r.copies[c.blob] = staged
	return r.copyFile(r.blobOf(c), staged)
}

// clear removes what the run left at a path, unless a rename can replace it.
func (r *restorer) clear(c *Change) error {
	if !c.After.Exists() || c.Before.Exists() && c.Before.IsDir() == c.After.IsDir() {
		return nil
	}
	// A resumed undo may have been here before, and have placed the old one since.
	if now, err := r.current(c); err != nil || !now.Exists() || now.IsDir() != c.After.IsDir() {
		return err
	}
	return r.remove(c.Path, c.After.IsDir())
}

func (r *restorer) place(c *Change) error {
	if c.restoresFolder() {
		if err := r.mkdir(c.Path); !errors.Is(err, unix.EEXIST) {
			return err
		}
	}
	staged := r.staging[c]
	if staged == "" || !r.has(staged) {
		return nil
	}
	return r.between("put back", staged, c.Path, func(fromDir int, from string, toDir int, to string) error {
		err := unix.Renameat(fromDir, from, toDir, to)
		if err == nil {
			_ = unix.Unlinkat(fromDir, from, 0) // Between two links to one file, rename does nothing.
		}
		return err
	})
}

// finish gives folders their modes, deepest first, and notes what is back.
func (r *restorer) finish(settled []*Change) error {
	undone, err := readUndone(r.dir)
	if err != nil {
		return err
	}
	for _, c := range settled {
		undone[c.Path] = restoration{}
	}
	err = r.each(slices.Backward, func(c *Change) error {
		undone[c.Path] = restoration{}
		if c.Before.IsDir() {
			return r.setAttributes(c.Path, &c.Before)
		} else if c.Before.IsFile() {
			now, _ := r.stat(c.Path)
			undone[c.Path] = restoration{c.Before.Ctime, now.Ctime}
		}
		return nil
	})
	if err == nil {
		err = writeUndone(r.dir, undone)
	}
	if err != nil {
		return err
	}
	return os.Remove(child(r.dir, progressFile))
}

// isUnderWay reports whether an interrupted undo could have left the path like this, or will leave it alone.
func (r *restorer) isUnderWay(c *Change, now *State, staged bool) bool {
	switch {
	case now.IsDir() && c.Before.IsDir():
		return true
	case staged && r.staging[c] != "" && !r.has(r.staging[c]):
		return true
	case now.IsFile() && c.At == c.Path && (c.blob == 0 || r.startsWith(c.Path, r.blobOf(c), now.Size)):
		return true
	}
	// Repairing a file, or removing one of its names, shows under all the others.
	return (c.After.Links > 1 || r.claims[c.Path] > 1) && now.Ino == c.After.Ino && (r.repaired[now.Ino] || now.Mtime == c.After.Mtime)
}
