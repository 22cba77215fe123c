package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"svc/internal/fsx"
	"svc/internal/job"
	"svc/internal/undo"
)

// Interest says why a run that has not been reviewed is worth a look. It is stored as a mark beside the run's
// folder, so counting such runs opens no record. A run with no mark counts as reviewed.
type Interest string

// The kinds of interest.
const (
	Trouble Interest = "trouble" // it went wrong, met a new denial or a budget, or took the user's edits
	News    Interest = "news"    // it changed something, or an agent worked in it
	Quiet   Interest = "quiet"
)

// ReasonOverBudget is the ReasonCode of a run that a budget stopped or skipped.
const ReasonOverBudget = "over_budget"

var interests = [...]Interest{Trouble, News, Quiet}

// interest is "" for a run that nobody needs to review.
func (r *Run) interest() Interest {
	watched := r.Trigger == TriggerExec || r.Borrowed()
	decided := r.Undone || r.Work == WorkKept || r.Work == WorkDropped
	switch {
	case r.Work != WorkWaiting && (watched || decided):
		return ""
	// A live run is marked as trouble, because that mark is the one that stays if svc dies.
	case r.Live(), r.Outcome.NeedsAttention(), r.NewDenials > 0, r.UserEdits > 0, r.ReasonCode == ReasonOverBudget:
		return Trouble
	case r.Work == WorkWaiting, r.Changed > 0, r.Commits > 0, r.ToolDenials > 0, r.Undo == undo.Partial:
		return News
	case r.Outcome == Skipped:
		return ""
	case r.Message != "", r.Tokens > 0, r.CostUSD != nil && *r.CostUSD > 0:
		return News
	}
	return Quiet
}

// markForReview gives a run the mark that its record calls for, in place of any other.
func (s *Store) markForReview(run *Run) error { return s.mark(run, run.interest()) }

func (s *Store) mark(run *Run, wanted Interest) error {
	paths := s.runPaths(run.Job, run.ID)
	if wanted != "" {
		err := os.Link(paths.Record(), paths.ReviewMark(string(wanted)))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return s.removeMarks(run.Job, run.ID, wanted)
}

func (s *Store) removeMarks(job, id string, except Interest) error {
	for _, kind := range interests {
		if kind == except {
			continue
		}
		err := os.Remove(s.runPaths(job, id).ReviewMark(string(kind)))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Unreviewed is a run that has ended and has not been reviewed.
type Unreviewed struct {
	ID       string
	Interest Interest
}

// Unreviewed lists a job's runs that wait for review, newest first, without reading them.
func (s *Store) Unreviewed(job string) ([]Unreviewed, error) {
	runs, err := s.listRuns(job)
	if err != nil {
		return nil, fmt.Errorf("cannot read the history of %s: %w", job, err)
	}
	var waiting []Unreviewed
	for _, e := range runs {
		if e.exists && e.interest != "" && (e.interest != Trouble || !s.IsLive(job, e.id)) {
			waiting = append(waiting, Unreviewed{e.id, e.interest})
		}
	}
	return waiting, nil
}

// MarkReviewed takes a run that has ended off the list of Unreviewed.
func (s *Store) MarkReviewed(job, id string) error {
	if checkName(job) != nil || !isID(id) {
		return ErrNoRun
	}
	if err := s.removeMarks(job, id, ""); err != nil {
		return fsx.Explain(fmt.Errorf("cannot mark a run of %s as reviewed: %w", job, err))
	}
	return nil
}

// withoutUnseen takes two runs out of those that retention would delete: the job's latest, which runs of
// `svc exec --job` may have pushed out, and its newest trouble that waits for review. A job that runs every minute
// would otherwise lose the night's failure before the morning.
func (s *Store) withoutUnseen(name string, all, excess []listedRun) []listedRun {
	if len(excess) == 0 || job.IsExecName(name) {
		return excess
	}
	latest, _ := s.Latest(name) // without one, there is nothing to spare
	trouble := slices.IndexFunc(all, func(e listedRun) bool {
		return e.exists && e.interest == Trouble && !s.IsLive(name, e.id)
	})
	return slices.DeleteFunc(excess, func(e listedRun) bool {
		return e.id == latest.ID || (trouble >= 0 && e.id == all[trouble].id)
	})
}
