package undo

import (
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"svc/internal/fsx"
)

// clonePath returns where the snapshot has a file. Format 1 cloned each root as a tree.
func (s *sealer) clonePath(path string, o *original) string {
	for i, root := range s.cloned {
		if fsx.Within(path, root) {
			return s.dir + "/" + snapshotDir + "/" + strconv.Itoa(i) + path[len(root):]
		}
	}
	return numberedClonePath(s.dir, o.number)
}

// adopt moves a file that may have changed from the snapshot to the store.
func (s *sealer) adopt(path string, o *original) {
	o.content = lost
	blob := blobPath(s.dir, o.number)
	if s.makeBlobFolder(s.dir, o.number) != nil {
		return
	}
	_ = s.between("keep", s.clonePath(path, o), blob, unix.Renameat) // A seal that was killed may have done it.
	kept, _ := s.stat(blob)
	if !kept.IsFile() || kept.Size != o.Size || kept.diskUse() > s.budget {
		return
	}
	o.content, s.budget = saved, s.budget-kept.diskUse()
	if o.Xattrs == "" {
		o.Xattrs = s.xattrs(blob, &o.State)
	}
}

// addOutput brings the state from before svc's own writing into the scan, which knows only of the job's.
func (s *sealer) addOutput(out output) {
	if out.before.Exists() && !out.before.IsFile() {
		return
	}
	_, scanned := s.changes[out.path]
	c := s.change(out.path)
	c.After, _ = s.stat(out.path)
	s.outputDoubts[out.path] = NoDoubt
	if !scanned && c.After.IsFile() && c.After.Size != out.before.Size+out.written {
		s.outputDoubts[out.path] = SharedWrite
	}
	if !out.before.Exists() {
		delete(s.before, out.path)
		c.Before, c.At = State{}, ""
		return
	}
	o := s.before[out.path]
	if o == nil {
		o = &original{State: out.before, number: len(s.originals) + 1, names: 1}
		s.originals, s.before[out.path] = append(s.originals, o), o
	}
	if c.At == "" && c.After.inode() == o.inode() {
		c.At = c.Path
	}
	if !scanned && c.At == "" {
		s.outputDoubts[out.path] = SharedWrite
	}
	o.Size, o.Mtime, o.Ctime, o.sum = out.before.Size, out.before.Mtime, out.before.Ctime, 0
	c.Before = o.State
	switch {
	case o.content == saved: // The job wrote to it too, and the copy has svc's first lines.
		s.cutBlob(o)
	case o.content == inClone && fsx.Exists(s.clonePath(out.path, o)):
		if c.At != "" && s.startsWith(c.At, s.clonePath(out.path, o), o.Size) {
			o.content, o.sum = appendedTo, out.tail
		}
	case c.At != "" && out.tail != 0:
		o.content = lost
		if tail, _ := s.checksum(c.At, tailStart(o.Size), o.Size); tail == out.tail {
			o.content, o.sum = appendedTo, out.tail
		}
	default:
		o.content = lost
	}
}

func (s *sealer) cutBlob(o *original) {
	blob, err := s.openFile(blobPath(s.dir, o.number), unix.O_WRONLY)
	if err != nil {
		o.content = lost
		return
	}
	defer blob.Close()
	if info, err := blob.Stat(); err != nil || info.Size() < o.Size || blob.Truncate(o.Size) != nil {
		o.content = lost
	}
}

// takeChecksums covers the files that were moved or cloned to the store. Copies got theirs as they were made.
func (m *Manifest) takeChecksums(d realFS) {
	unsummed := slices.DeleteFunc(slices.Clone(m.Changes), func(c *Change) bool { return c.blob == 0 || c.sum != 0 })
	fsx.InParallel(len(unsummed), func(i int) {
		c := unsummed[i]
		if c.Before.Mode&unix.S_IRUSR != 0 { // Modes are only ever widened one at a time.
			c.sum, _ = d.checksum(blobPath(m.folder, c.blob), 0, c.Before.Size)
		}
	})
	for _, c := range unsummed {
		if c.sum == 0 { // If this fails too, so will checkSaved.
			c.sum, _ = d.checksum(blobPath(m.folder, c.blob), 0, c.Before.Size)
		}
	}
}

// keepNewContent prefers edited files to new ones. Any other file is known by its ctime.
func (m *Manifest) keepNewContent(d realFS) {
	files, room := maxKeptFiles, int64(maxKeptTotal)
	var newest int64
	for _, edited := range []bool{true, false} {
		for _, c := range m.Changes {
			if !c.After.IsFile() || c.Before.IsFile() != edited || c.Late || c.After.isEvicted() {
				continue
			}
			c.staged = d.stagedDigest(c.Path, &c.After)
			if files > 0 && c.After.Size <= min(room, maxKeptSize) {
				if GitFolder(c.Path) == "" || len(m.Changes) <= maxKeptFiles {
					c.newContent, c.hasContent = d.read(c.Path, c.After.Size)
					files, room = files-1, room-c.After.Size
				}
			}
			if !c.hasContent && c.staged == "" {
				newest = max(newest, c.After.Ctime)
			}
		}
	}
	waitForCtimeTick(newest)
}
