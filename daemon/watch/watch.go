package watch

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"svc/policy"
)

// Depth says how much below a path is watched.
type Depth int

// The depths.
const (
	Self    Depth = iota // the name alone
	Entries              // and what it holds, if it is a folder
	Tree                 // and everything below
)

// Target is a path to watch. Symlinks in it are not followed: see Resolved.
type Target struct {
	Path  string
	Depth Depth

	// The rest is optional. Want and Enter must be quick, and may be asked about any path, twice, and concurrently.
	Want  func(path string) bool            // which changes to report
	Enter func(dir string, fresh bool) bool // which folders of a Tree to watch; a fresh one appeared after the start
	Delay time.Duration                     // how long to put off the search of a Tree
	Limit int                               // the most folders that the search takes in
}

// ErrOverflow is the cause of a Lost change when changes came faster than they were read.
var ErrOverflow = errors.New("changes came faster than they could be read")

const maxQueue = 16384

// Watch is a set of watched paths.
type Watch struct {
	hub     *Hub
	targets []*target
	report  func(Change)
	since   time.Time
	dirs    map[string]struct{} // guarded by hub.mu
	closed  atomic.Bool

	reporting sync.Mutex // makes reports take turns

	mu     sync.Mutex
	queue  []Change
	worker chan struct{} // closed when the queue is empty again; nil while it is
}

// Watch starts watching. It takes in each target's own level before it returns, at a cost that does not depend on
// what is there. Deeper levels follow in the background, and what changed in them meanwhile is reported then.
// Calls of report take turns, and a slow one delays no other watch.
func (h *Hub) Watch(targets []Target, report func(Change)) (*Watch, error) {
	w := &Watch{hub: h, report: report, since: time.Now(), dirs: map[string]struct{}{}}
	for _, t := range targets {
		w.targets = append(w.targets, &target{Target: t})
	}
	missing := map[string]bool{}
	for _, t := range w.targets {
		if err := w.anchor(t, missing); err != nil {
			w.Close()
			return nil, err
		}
	}
	for _, t := range w.targets {
		w.searchLater(t)
	}
	return w, nil
}

// Sync returns once every change made before the call has been reported. It waits only briefly for the search of
// a large tree, and not at all for one that is put off.
func (w *Watch) Sync() {
	if b := w.hub.current(); b != nil {
		b.sync()
	}
	w.mu.Lock()
	worker := w.worker
	w.mu.Unlock()
	patience := time.Now().Add(200 * time.Millisecond)
	for _, t := range w.targets {
		if t.searched != nil && t.Delay == 0 {
			await(t.searched, time.Until(patience))
		}
	}
	if worker != nil {
		await(worker, 2*time.Second)
	}
}

func await(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}

// Close stops watching. No report is under way or begins after it returns, so report itself must not call it.
func (w *Watch) Close() {
	w.closed.Store(true)
	for _, t := range w.targets {
		if t.search != nil {
			t.search.Stop()
		}
	}
	w.hub.release(w)
	w.reporting.Lock()
	defer w.reporting.Unlock()
	w.report = nil
}

func (w *Watch) emit(t *target, c Change) bool {
	if c.Op != Lost && !t.wants(c.Path) {
		return false
	}
	w.reporting.Lock()
	defer w.reporting.Unlock()
	if w.report != nil {
		w.report(c)
	}
	return true
}

// concerns drops most changes early, as a job may make tens of thousands a second.
func (w *Watch) concerns(c Change) bool {
	return c.Op == Lost || slices.ContainsFunc(w.targets, func(t *target) bool {
		mayBeNewFolder := t.Depth == Tree && c.Op != Write && c.Op != Chmod && c.Op != Remove && c.Op != Rename
		return policy.Within(t.Path, c.Path) || t.covers(c.Path) && (t.wants(c.Path) || mayBeNewFolder && t.enters(c.Path, true))
	})
}

// enqueue hands a change to the watch's own goroutine, which exists only while there is work.
func (w *Watch) enqueue(c Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) >= maxQueue {
		c = Change{Op: Lost, Err: ErrOverflow}
	}
	if n := len(w.queue); n > 0 && w.queue[n-1].Op == c.Op && w.queue[n-1].Path == c.Path {
		return
	}
	w.queue = append(w.queue, c)
	if w.worker == nil {
		w.worker = make(chan struct{})
		go w.work()
	}
}

func (w *Watch) work() {
	for {
		w.mu.Lock()
		batch := w.queue
		w.queue = nil
		if len(batch) == 0 {
			close(w.worker)
			w.worker = nil
			w.mu.Unlock()
			return
		}
		w.mu.Unlock()
		for _, c := range batch {
			if c, happened := settle(c, w.since); happened && !w.closed.Load() {
				w.handle(c)
			}
		}
	}
}

func (w *Watch) handle(c Change) {
	if c.Op == Lost {
		w.emit(nil, c)
		for _, t := range w.targets {
			w.recheck(t)
		}
		return
	}
	reported := false
	for _, t := range w.targets {
		if !reported && t.covers(c.Path) {
			reported = w.emit(t, c)
		}
		switch {
		case c.Op == Write || c.Op == Chmod:
		case policy.Within(t.Path, c.Path):
			w.follow(t, c)
		case t.Depth == Tree && policy.Within(c.Path, t.Path) && t.enters(c.Path, true) && isDir(c.Path):
			w.walk(t, c.Path, true)
		}
	}
}
