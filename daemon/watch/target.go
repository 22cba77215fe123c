package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"svc/hint"
	"svc/policy"
)

// ErrTooLarge is the cause of a Lost change when a tree has more folders than its Limit.
var ErrTooLarge = errors.New("it has too many folders to watch them all")

type target struct {
	Target
	exists   atomic.Bool
	folder   atomic.Bool
	search   *time.Timer
	searched chan struct{}
}

func (t *target) covers(path string) bool {
	switch t.Depth {
	case Tree:
		return policy.Within(path, t.Path)
	case Entries:
		return path == t.Path || policy.Within(path, t.Path) && filepath.Dir(path) == t.Path
	default:
		return path == t.Path
	}
}

func (t *target) wants(path string) bool { return t.Want == nil || t.Want(path) }

func (t *target) enters(dir string, fresh bool) bool { return t.Enter == nil || t.Enter(dir, fresh) }

// anchor watches the nearest folder above t that exists, so that t's creation or replacement is seen, and t itself.
// Missing holds the folders that are known not to be there, and whose coming will be seen.
func (w *Watch) anchor(t *target, missing map[string]bool) error {
	hasParent, err := w.holdNearest(filepath.Dir(t.Path), missing)
	if err != nil {
		return err
	}
	var stat unix.Stat_t
	exists := hasParent && unix.Lstat(t.Path, &stat) == nil
	t.exists.Store(exists)
	t.folder.Store(exists && stat.Mode&unix.S_IFMT == unix.S_IFDIR)
	if t.Depth == Self || !t.folder.Load() {
		return nil
	}
	return w.hold(t.Path)
}

func (w *Watch) holdNearest(dir string, missing map[string]bool) (exists bool, err error) {
	if missing[dir] || w.hub.holds(w, dir) {
		return !missing[dir], nil
	}
	if !isDir(dir) {
		if dir == filepath.Dir(dir) {
			return false, nil
		}
		// Look again once the parent is watched: dir may have appeared in between.
		if above, err := w.holdNearest(filepath.Dir(dir), missing); !above || err != nil || !isDir(dir) {
			missing[dir] = true
			return false, err
		}
	}
	return true, w.hold(dir)
}

// hold watches a folder, unless it has just gone or is closed to this user.
func (w *Watch) hold(dir string) error {
	err := w.hub.hold(w, dir)
	switch {
	case err == nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOTDIR):
		return nil
	case errors.Is(err, syscall.ENOSPC):
		return hint.With(fmt.Errorf("cannot watch %s: this user's inotify watches are used up", dir),
			"raise the limit: sudo sysctl fs.inotify.max_user_watches=1048576")
	case errors.Is(err, syscall.EMFILE):
		return hint.With(fmt.Errorf("cannot watch %s: too many watchers or open files", dir),
			"raise ulimit -n, or on Linux: sudo sysctl fs.inotify.max_user_instances=1024")
	default:
		return fmt.Errorf("cannot watch %s: %w", dir, err)
	}
}

// follow catches up with t after it, or a folder above it, came or went.
func (w *Watch) follow(t *target, c Change) {
	existed := t.exists.Load()
	if err := w.anchor(t, map[string]bool{}); err != nil {
		w.emit(t, Change{Path: t.Path, Op: Lost, Err: err})
	}
	switch {
	case c.Path == t.Path:
	case t.exists.Load():
		w.emit(t, Change{Path: t.Path, Op: Create})
	case existed:
		w.emit(t, Change{Path: t.Path, Op: Remove})
	}
	if t.Depth != Self && t.folder.Load() {
		w.walk(t, t.Path, true)
	}
}

// recheck finds from the disk what became of t while changes were being lost.
func (w *Watch) recheck(t *target) {
	existed := t.exists.Load()
	if err := w.anchor(t, map[string]bool{}); err != nil {
		w.emit(t, Change{Path: t.Path, Op: Lost, Err: err})
	}
	switch {
	case existed && !t.exists.Load():
		w.emit(t, Change{Path: t.Path, Op: Remove})
	case t.Depth != Self && t.folder.Load():
		w.walk(t, t.Path, false)
	case ChangedSince(t.Path, w.since):
		w.emit(t, Change{Path: t.Path, Op: Write})
	}
}

func (w *Watch) searchLater(t *target) {
	if t.Depth != Tree || !t.folder.Load() || w.recursive() {
		return
	}
	t.searched = make(chan struct{})
	t.search = time.AfterFunc(t.Delay, func() {
		defer close(t.searched)
		w.walk(t, t.Path, false)
	})
}

func (w *Watch) recursive() bool {
	b := w.hub.current()
	return b != nil && b.recursive()
}

// walk watches root and the folders below it, the shallow ones first, and reports what it would otherwise have
// missed: all that is in a fresh folder, and what has changed since the start in an old one.
func (w *Watch) walk(t *target, root string, fresh bool) {
	dirs := []string{root}
	for i := 0; i < len(dirs) && !w.closed.Load(); i++ {
		dir := dirs[i]
		var err error
		if t.Limit > 0 && i >= t.Limit {
			dir, err = root, ErrTooLarge
		} else if !w.recursive() {
			err = w.hold(dir)
		}
		if err != nil {
			w.emit(t, Change{Path: dir, Op: Lost, Err: err})
			return
		}
		dirs = append(dirs, w.survey(t, dir, fresh)...)
	}
}

// survey reports what was missed in one folder, and returns the folders in it that are to be watched.
func (w *Watch) survey(t *target, dir string, fresh bool) (below []string) {
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be watched either
	explained := fresh || dir == t.Path
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		entered := entry.IsDir() && t.Depth == Tree && t.enters(path, fresh)
		if entered {
			below = append(below, path)
		}
		switch {
		case fresh:
			w.emit(t, Change{Path: path, Op: Create})
		case !entered && t.wants(path) && ChangedSince(path, w.since):
			explained = w.emit(t, Change{Path: path, Op: Write})
		}
	}
	if !explained && ChangedSince(dir, w.since) {
		w.emit(t, Change{Path: dir, Op: Write}) // an entry has gone, and its name with it
	}
	return below
}
