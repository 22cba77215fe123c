package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"svc/internal/fsx"
	"svc/internal/undo"
)

// HasUndoData reports whether svc undo has something to go by. Changed does not tell: it leaves out git's own files,
// and takes in a clone's.
func (r *Run) HasUndoData() bool { return r.Undo == undo.Full || r.Undo == undo.Partial }

// MarkWork keeps a run in the history until UnmarkWork, and notes how much disk its work takes.
func (s *Store) MarkWork(job, id string, bytes int64) error {
	return fsx.SaveJSON(s.runPaths(job, id).WorkMark(), bytes, "record the run's work")
}

// UnmarkWork says that the run has no work that waits.
func (s *Store) UnmarkWork(job, id string) error {
	if err := os.Remove(s.runPaths(job, id).WorkMark()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot record the run's work: %w", err)
	}
	return nil
}

// NoteArrival records a run's work as kept, because a branch of the user's has come to hold it. That was nobody's
// decision, so the run waits for review like one that had no work to keep.
func (s *Store) NoteArrival(job, id, branch string) error {
	keep := func(run *Run) { run.Work, run.Branch = WorkKept, branch }
	return s.amend(job, id, keep, func(run *Run) Interest {
		undecided := *run
		undecided.Work = ""
		return undecided.interest()
	})
}

// WaitingWork returns the job's runs whose work is neither kept nor dropped, newest first, and the disk that it takes.
func (s *Store) WaitingWork(job string) (ids []string, bytes int64, err error) {
	ids, err = s.RunIDs(job)
	ids = slices.DeleteFunc(ids, func(id string) bool {
		return !fsx.Exists(s.runPaths(job, id).WorkMark()) || s.IsLive(job, id)
	})
	for _, id := range ids {
		bytes += fsx.LoadJSON[int64](s.runPaths(job, id).WorkMark())
	}
	return ids, bytes, err
}

// mayHoldWork also holds for a run from before work was saved, while its clone is there and has not been looked into.
func (s *Store) mayHoldWork(job, id string) bool {
	paths := s.runPaths(job, id)
	run, err := s.Run(job, id)
	isUnseen := err == nil && filepath.Base(run.Dir) == id && fsx.Exists(run.Dir) && !fsx.Exists(paths.Work())
	return isUnseen || fsx.Exists(paths.WorkMark())
}
