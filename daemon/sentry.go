package daemon

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"svc/daemon/event"
	"svc/daemon/job"
	"svc/daemon/watch"
	"svc/policy"
)

const (
	// settleFor is how long a path must be quiet before its change counts as complete.
	settleFor      = time.Second
	rewatchPause   = 30 * time.Second
	maxWatchedDirs = 20000
)

// sentry watches one job's watch and queue paths. It works outside the loop, and posts triggers to it.
type sentry struct {
	s     *supervisor
	entry *entry
	job   atomic.Pointer[job.Job] // nil while there is nothing to watch

	aiming sync.Mutex
	aimed  []string // the real paths that are being watched

	mu                sync.Mutex
	watcher           watcher
	watched, queue    []string
	own               *ownChanges // during a run
	timer             *time.Timer
	changed           bool
	lastRun, lastLoss time.Time
	lastQueued        string
}

// setSentry follows a change of the job's file.
func (s *supervisor) setSentry(e *entry) {
	var j *job.Job
	if e.armed() && len(e.job.Watch)+len(e.job.Queue) > 0 {
		if j = e.job; e.sentry == nil {
			e.sentry = &sentry{s: s, entry: e}
		}
	}
	if n := e.sentry; n != nil {
		n.job.Store(j)
		go n.look()
	}
}

// look brings the watch up to date, and triggers the job if its queue is not empty.
func (n *sentry) look() {
	err := n.aim()
	queued := n.queued() != ""
	posted := n.s.post(func() {
		n.s.noteProblem("watch-"+n.entry.name, n.entry.name, err)
		if e := n.entry; queued && e.armed() && e.live == nil {
			e.drains = 0
			n.s.submit(&request{entry: e, trigger: triggerQueue})
		}
	})
	if err != nil && posted {
		n.settleIn(rewatchPause)
	}
}

func (n *sentry) aim() error {
	n.aiming.Lock()
	defer n.aiming.Unlock()
	plan, setup := &job.Plan{}, n.s.setup.Load()
	if j := n.job.Load(); j != nil {
		var err error
		if plan, err = j.Expand(setup.dirs, setup.settings, job.Instance{}); err != nil {
			return err
		}
	}
	state := watch.Real(setup.dirs.State)
	notOurs := func(path string) bool { return !policy.Within(path, state) }
	var targets []watch.Target
	var watched, queue []string
	for _, path := range plan.Watch {
		resolved := watch.Resolved(watch.Target{
			Path: path, Depth: watch.Tree, Limit: maxWatchedDirs,
			Want: notOurs, Enter: func(dir string, _ bool) bool { return notOurs(dir) },
		})
		targets, watched = append(targets, resolved...), append(watched, pathsOf(resolved)...)
	}
	for _, path := range plan.Queue {
		resolved := watch.Resolved(watch.Target{Path: path, Depth: watch.Tree, Limit: maxWatchedDirs})
		targets, queue = append(targets, resolved...), append(queue, resolved[0].Path)
	}
	n.mu.Lock()
	n.watched, n.queue = watched, queue
	n.mu.Unlock()
	if slices.Equal(pathsOf(targets), n.aimed) {
		return nil
	}
	var fresh watcher
	if len(targets) > 0 {
		var err error
		if fresh, err = n.s.watch(targets, n.note); err != nil {
			return err
		}
	}
	n.mu.Lock()
	old := n.watcher
	n.watcher, n.aimed = fresh, pathsOf(targets)
	n.mu.Unlock()
	if old != nil {
		old.Close()
	}
	return nil
}

func pathsOf(targets []watch.Target) (paths []string) {
	for _, t := range targets {
		paths = append(paths, t.Path)
	}
	return paths
}

func (n *sentry) note(c watch.Change) {
	if c.Op == watch.Lost {
		// What can still be found on disk follows as ordinary changes.
		lost := faultEvent(watch.LostEvent, n.entry.name, c.Err)
		lost.Level, lost.Path = event.Warn, c.Path
		n.s.log(lost)
		n.mu.Lock()
		defer n.mu.Unlock()
		n.lastLoss = time.Now()
		return
	}
	if n.dealtWith(c) {
		return
	}
	n.mu.Lock()
	held := n.own != nil && n.own.hold(c)
	n.mu.Unlock()
	if !held {
		n.noteChange(c.Path)
	}
}

func (n *sentry) noteChange(path string) {
	n.mu.Lock()
	n.changed = n.changed || policy.WithinAny(path, n.watched)
	n.mu.Unlock()
	n.settleIn(settleFor)
}

// dealtWith tells whether c is one of the old changes that the search after a loss brings up again.
func (n *sentry) dealtWith(c watch.Change) bool {
	n.mu.Lock()
	searching, lastRun := time.Since(n.lastLoss) < time.Minute, n.lastRun
	n.mu.Unlock()
	return searching && c.Op == watch.Write && !watch.ChangedSince(c.Path, lastRun)
}

func (n *sentry) settleIn(quiet time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.timer == nil {
		n.timer = time.AfterFunc(quiet, n.settled)
	} else {
		n.timer.Reset(quiet)
	}
}

func (n *sentry) settled() {
	n.mu.Lock()
	changed := n.changed
	n.changed = false
	n.mu.Unlock()
	if changed {
		n.s.post(func() {
			if n.entry.armed() {
				n.s.submit(&request{entry: n.entry, trigger: triggerWatch})
			}
		})
	}
	n.look() // a symlink on the way may lead elsewhere now
}
