package daemon

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"svc/daemon/disk"
	"svc/daemon/event"
	"svc/daemon/job"
	"svc/daemon/watch"
)

const (
	// An editor saves in several steps, so files are read once they have been quiet for a moment.
	reloadQuiet = 150 * time.Millisecond
	reloadLimit = 2 * time.Second
	// pollPause is how often the files are looked at when they cannot be watched.
	pollPause = 3 * time.Second
)

// jobFile is a job's file as it was last read.
type jobFile struct {
	stamp disk.Stamp
	racy  bool // read so soon after a change that the next one could have the same stamp
	job   *job.Job
	err   error
}

// listing is the settings folder at one moment.
type listing struct {
	settings                       job.Settings
	settingsErr, listErr, watchErr error
	jobs                           jobFiles
	afterErrs                      map[string]error
	// In the first listing only: what the last daemon left.
	timetables map[string]timetable
	unfinished map[string]*unfinished
}

// catalog reads the settings folder, outside the loop, and again whenever it changes.
type catalog struct {
	loading sync.Mutex
	presets []disk.Stamp
	links   []string // the files that are symlinks, as they are in a dotfiles repository
	watched []string

	mu      sync.Mutex
	files   map[string]*jobFile // replaced, never changed
	watcher watcher
	timer   *time.Timer
	due     time.Time // the latest time for the next reload; zero if none is asked for
	closed  bool
}

// outdated tells whether j's file has changed since j was read.
func (c *catalog) outdated(dirs job.Dirs, j *job.Job) bool {
	c.mu.Lock()
	file := c.files[j.Name]
	c.mu.Unlock()
	now := disk.StampOf(dirs.JobFile(j.Name))
	return file == nil || file.job != j || file.stamp != now
}

func (c *catalog) close() {
	c.mu.Lock()
	w := c.watcher
	c.closed = true
	c.mu.Unlock()
	if w != nil {
		w.Close()
	}
}

func (s *supervisor) reloadSoon() { s.reloadIn(reloadQuiet) }

func (s *supervisor) reloadIn(quiet time.Duration) {
	c := &s.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.due.IsZero() {
		c.due = time.Now().Add(max(quiet, reloadLimit))
	}
	quiet = min(quiet, time.Until(c.due))
	if c.timer != nil {
		c.timer.Reset(quiet)
		return
	}
	c.timer = time.AfterFunc(quiet, func() {
		c.mu.Lock()
		closed := c.closed
		c.due = time.Time{}
		c.mu.Unlock()
		if !closed {
			s.reload()
		}
	})
}

func (s *supervisor) reload() {
	s.load(func(l *listing) { s.post(func() { s.apply(l) }) })
}

// load reads what has changed. Listings are delivered in the order in which they were made.
func (s *supervisor) load(deliver func(*listing)) {
	c := &s.catalog
	c.loading.Lock()
	defer c.loading.Unlock()
	l := &listing{watchErr: s.watchCatalog()}
	l.settings, l.settingsErr = job.LoadSettings(s.Dirs)
	links := c.links
	if l.jobs, l.listErr = c.readJobs(s.Dirs); l.listErr != nil {
		l.jobs = c.files
	}
	l.afterErrs = job.AfterErrors(l.jobs.good())
	if c.files == nil {
		s.recall(l)
	}
	if l.jobs == nil {
		l.jobs = map[string]*jobFile{}
	}
	c.mu.Lock()
	c.files = l.jobs
	c.mu.Unlock()
	if l.watchErr != nil {
		s.reloadIn(pollPause)
	} else if !slices.Equal(links, c.links) {
		s.reloadSoon() // to watch where they lead
	}
	deliver(l)
}

type jobFiles map[string]*jobFile

// good has every name, with nil for a file that is wrong.
func (files jobFiles) good() map[string]*job.Job {
	jobs := make(map[string]*job.Job, len(files))
	for name, file := range files {
		jobs[name] = file.job
	}
	return jobs
}

func (c *catalog) readJobs(dirs job.Dirs) (map[string]*jobFile, error) {
	names, err := job.Names(dirs)
	if err != nil {
		return nil, err
	}
	c.links = nil
	stampAndNote := func(path string) disk.Stamp {
		if _, err := os.Readlink(path); err == nil {
			c.links = append(c.links, path)
		}
		return disk.StampOf(path)
	}
	var presets []disk.Stamp
	entries, _ := os.ReadDir(dirs.Presets())
	for _, entry := range entries {
		presets = append(presets, stampAndNote(filepath.Join(dirs.Presets(), entry.Name())))
	}
	samePresets := slices.Equal(presets, c.presets)
	c.presets = presets

	files := make(map[string]*jobFile, len(names))
	for _, name := range names {
		old, now := c.files[name], stampAndNote(dirs.JobFile(name))
		if old != nil && old.stamp == now && !old.racy && samePresets {
			files[name] = old
			continue
		}
		file := &jobFile{stamp: now, racy: !now.SettledBy(time.Now())}
		if file.job, file.err = job.Read(dirs, name); errors.Is(file.err, fs.ErrNotExist) {
			continue
		}
		if old != nil && old.job != nil && file.job != nil && old.job.Digest == file.job.Digest {
			file.job = old.job
		}
		files[name] = file
	}
	return files, nil
}

func (s *supervisor) recall(l *listing) {
	l.timetables, l.unfinished = recallTimetables(s.Store), map[string]*unfinished{}
	for name, file := range l.jobs {
		if file.job != nil {
			if u := findUnfinished(s.Store, file.job, s.started); u != nil {
				l.unfinished[name] = u
			}
		}
	}
}

func (s *supervisor) watchCatalog() error {
	c := &s.catalog
	targets := slices.Concat(
		watch.Resolved(watch.Target{Path: s.Dirs.SettingsFile()}),
		watch.Resolved(watch.Target{Path: s.Dirs.Jobs(), Depth: watch.Entries}),
		watch.Resolved(watch.Target{Path: s.Dirs.Presets(), Depth: watch.Entries}),
	)
	for _, link := range c.links {
		targets = append(targets, watch.Target{Path: watch.Real(link)})
	}
	if slices.Equal(pathsOf(targets), c.watched) {
		return nil
	}
	fresh, err := s.watch(targets, func(change watch.Change) {
		if change.Op == watch.Lost {
			lost := faultEvent(watch.LostEvent, "", change.Err)
			lost.Level = event.Warn
			s.log(lost)
		}
		s.reloadSoon()
	})
	if err != nil {
		return err
	}
	c.mu.Lock()
	old := c.watcher
	c.watcher, c.watched = fresh, pathsOf(targets)
	c.mu.Unlock()
	if old != nil {
		old.Close()
	}
	return nil
}
