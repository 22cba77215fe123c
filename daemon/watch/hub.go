// Package watch reports changes to paths that may not exist yet, may be replaced, or may be whole trees.
package watch

import (
	"path/filepath"
	"slices"
	"sync"

	"svc/policy"
)

// Op is what happened to a path.
type Op string

// The kinds of change.
const (
	Create Op = "create"
	Write  Op = "write"
	Remove Op = "remove"
	Rename Op = "rename" // moved away; the new name gets a Create
	Chmod  Op = "chmod"  // mode, owner, times or link count
	Lost   Op = "lost"   // changes may have been missed, and Err says why
)

// LostEvent names a Lost change in the event log.
const LostEvent = "watch_lost"

// Change is one thing that happened.
type Change struct {
	Path string
	Op   Op
	Err  error
}

// backend is the system's source of changes. It hands each to the emit function that it was made with, from one
// goroutine at a time and holding no lock of its own. A Lost change needs no path.
type backend interface {
	// add starts reporting on the folder dir and its entries. It is given real paths, each once until removed.
	add(dir string) error
	remove(dir string)
	// recursive tells whether add covers everything below dir too.
	recursive() bool
	// sync returns once every change made before the call has been emitted.
	sync()
	close() error
}

// Hub shares one kernel watcher among everything that a process watches.
type Hub struct {
	open func(emit func(Change)) (backend, error)

	mu      sync.Mutex
	backend backend // made on first use
	dirs    map[string]map[*Watch]struct{}
}

// NewHub returns a hub that costs nothing until it is used.
func NewHub() *Hub {
	return &Hub{open: newBackend, dirs: map[string]map[*Watch]struct{}{}}
}

// Close ends all watching. It is quicker than exiting with the hub open.
func (h *Hub) Close() error {
	h.mu.Lock()
	b := h.backend
	h.backend = nil
	clear(h.dirs)
	h.mu.Unlock()
	if b == nil {
		return nil
	}
	return b.close()
}

func (h *Hub) current() backend {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.backend
}

// hold subscribes w to the folder dir.
func (h *Hub) hold(w *Watch, dir string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if w.closed.Load() {
		return nil
	}
	if h.backend == nil {
		b, err := h.open(h.dispatch)
		if err != nil {
			return err
		}
		h.backend = b
	}
	if h.dirs[dir] == nil {
		if err := h.backend.add(dir); err != nil {
			return err
		}
		h.dirs[dir] = map[*Watch]struct{}{}
	}
	h.dirs[dir][w] = struct{}{}
	w.dirs[dir] = struct{}{}
	return nil
}

func (h *Hub) holds(w *Watch, dir string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, held := w.dirs[dir]
	return held
}

// release ends all of w's subscriptions.
func (h *Hub) release(w *Watch) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for dir := range w.dirs {
		delete(h.dirs[dir], w)
		if len(h.dirs[dir]) == 0 {
			h.forget(dir)
		}
	}
	clear(w.dirs)
}

// forget drops dir for every watch. The caller holds h.mu.
func (h *Hub) forget(dir string) {
	watches, held := h.dirs[dir]
	if !held {
		return
	}
	for w := range watches {
		delete(w.dirs, dir)
	}
	delete(h.dirs, dir)
	h.backend.remove(dir)
}

// dispatch queues a change with the watches that it may concern. It never waits for one of them.
func (h *Hub) dispatch(c Change) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.backend == nil {
		return
	}
	if c.Op == Lost {
		// Any folder may have been replaced unseen, so every watch starts afresh.
		for dir := range h.dirs {
			h.offer(dir, c, nil)
			h.forget(dir)
		}
		return
	}
	var offered []*Watch
	for dir, up := c.Path, 0; up < 2 || h.backend.recursive(); dir, up = filepath.Dir(dir), up+1 {
		offered = h.offer(dir, c, offered)
		if dir == "/" {
			break
		}
	}
	if c.Op != Remove && c.Op != Rename || h.dirs[c.Path] == nil {
		return
	}
	h.forget(c.Path)
	if c.Op == Rename {
		// The kernel follows the folders below to their new names, which nobody asked about.
		for dir := range h.dirs {
			if policy.Within(dir, c.Path) {
				offered = h.offer(dir, c, offered)
				h.forget(dir)
			}
		}
	}
}

func (h *Hub) offer(dir string, c Change, offered []*Watch) []*Watch {
	for w := range h.dirs[dir] {
		if w.concerns(c) && !slices.Contains(offered, w) {
			w.enqueue(c)
			offered = append(offered, w)
		}
	}
	return offered
}
