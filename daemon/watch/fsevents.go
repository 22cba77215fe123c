package watch

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"svc/policy"
)

// FSEvents' flags.
const (
	mustScan     = 0x1
	itemCreated  = 0x100
	itemRemoved  = 0x200
	itemRenamed  = 0x800
	itemModified = 0x1000
	itemTouched  = 0x400 | 0x4000 // its inode or its owner
)

// stream is a running FSEvents stream, which reports on a whole tree and holds no descriptor for it.
type stream interface {
	flush() // returns once all that the system has for it has been delivered
	stop()
}

// fsEvents is macOS's backend. Its calls into the system are functions, so that it can be tested anywhere.
type fsEvents struct {
	start func(dir string, deliver func(path string, flags uint32)) (stream, error)
	spell func(dir string) string // as the volume does

	queue      chan func() // keeps the system's thread from waiting for the hub, which may be stopping its stream
	overflowed atomic.Bool
	closed     chan struct{}
	emit       func(Change)

	mu    sync.Mutex
	trees []*tree
}

// tree is one stream, and the added folders that it serves.
type tree struct {
	stream
	root   string
	device int64
	dirs   []string
}

func (f *fsEvents) serve(emit func(Change)) *fsEvents {
	f.emit, f.queue, f.closed = emit, make(chan func(), maxQueue), make(chan struct{})
	go func() {
		for {
			select {
			case <-f.closed:
				return
			case work := <-f.queue:
				if work(); f.overflowed.Swap(false) {
					emit(Change{Op: Lost, Err: ErrOverflow})
				}
			}
		}
	}()
	return f
}

func (f *fsEvents) recursive() bool { return true }

func (f *fsEvents) add(dir string) error {
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		return err
	}
	spelled := f.spell(dir)
	f.mu.Lock()
	defer f.mu.Unlock()
	t := &tree{root: dir, device: int64(stat.Dev), dirs: []string{dir}}
	for _, other := range f.trees {
		if spelled == dir && policy.Within(dir, other.root) && other.device == t.device {
			other.dirs = append(other.dirs, dir)
			return nil
		}
	}
	var err error
	t.stream, err = f.start(spelled, func(path string, flags uint32) {
		if path = filepath.Clean(path); spelled != dir && policy.Within(path, spelled) {
			path = dir + path[len(spelled):]
		}
		f.deliver(path, flags)
	})
	if err == nil {
		f.trees = append(f.trees, t)
	}
	return err
}

func (f *fsEvents) deliver(path string, flags uint32) {
	c := Change{Path: path}
	switch {
	case flags&mustScan != 0:
		c = Change{Op: Lost, Err: ErrOverflow}
	case flags&(itemCreated|itemRemoved|itemRenamed) != 0:
		c.Op = perhaps + Create
	case flags&itemModified != 0:
		c.Op = perhaps + Write
	case flags&itemTouched != 0:
		c.Op = perhaps + Chmod
	default:
		return // Finder's and Spotlight's notes on a file
	}
	select {
	case f.queue <- func() { f.emit(c) }:
	default:
		f.overflowed.Store(true)
	}
}

func (f *fsEvents) remove(dir string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.trees = slices.DeleteFunc(f.trees, func(t *tree) bool {
		if t.dirs = slices.DeleteFunc(t.dirs, func(held string) bool { return held == dir }); len(t.dirs) == 0 {
			t.stop()
		}
		return len(t.dirs) == 0
	})
}

// sync first causes one more change and waits for it, since flushing does not reach what is still in the kernel.
func (f *fsEvents) sync() {
	f.awaitMarker()
	f.mu.Lock()
	for _, t := range f.trees {
		t.flush()
	}
	f.mu.Unlock()
	drained := make(chan struct{})
	select {
	case f.queue <- func() { close(drained) }:
		await(drained, time.Second)
	case <-f.closed:
	}
}

func (f *fsEvents) awaitMarker() {
	dir, err := os.MkdirTemp("", markerPrefix)
	if err != nil {
		return
	}
	defer os.RemoveAll(dir)
	seen := make(chan struct{})
	arrive := sync.OnceFunc(func() { close(seen) })
	s, err := f.start(f.spell(dir), func(string, uint32) { arrive() })
	if err != nil {
		return
	}
	defer s.stop()
	if os.WriteFile(filepath.Join(dir, "marker"), nil, 0o600) == nil {
		await(seen, time.Second)
	}
}

func (f *fsEvents) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, t := range f.trees {
		t.stop()
	}
	f.trees = nil
	close(f.closed)
	return nil
}
