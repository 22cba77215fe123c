package status

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"svc/daemon/store"
	"svc/hint"
)

// RecentRuns is the length of a job's strip of outcomes.
const RecentRuns = 8

// Past is what status needs of a job's state and history.
type Past struct {
	Paused, Quarantined bool
	QuarantineReason    string
	NewDenials          int
	// Last is the newest run that has ended. A trigger that was passed over counts only if there is nothing
	// else, so that it cannot hide a failure. Its ID is "" if there is none.
	Last   Summary
	Recent []Mark // newest first

	lastSlot   time.Time
	unreadable string
	folder     stamp
}

// Summary is the part of a run's record that fits in a row.
type Summary struct {
	ID       string
	Started  time.Time
	Outcome  store.Outcome
	ExitCode int // 0 if there was none
	Reason   string
	Changed  int
	CostUSD  float64 // 0 if it is not known
}

// Mark is one run in the strip.
type Mark struct {
	ID      string
	Outcome store.Outcome
}

// readPast reads no more records than it shows, and none for a mark that it has had before.
func readPast(records *store.Store, name string, known []Mark) Past {
	state, stateErr := records.JobState(name)
	past := Past{Paused: state.Paused, Quarantined: state.Quarantined, QuarantineReason: state.QuarantineReason,
		NewDenials: len(state.NewDenials), lastSlot: state.LastSlot}
	ids, err := records.RunIDs(name)
	err = cmp.Or(stateErr, err)
	for foundLast := false; len(ids) > 0 && (!foundLast || len(past.Recent) < RecentRuns); ids = ids[1:] {
		if i := slices.IndexFunc(known, func(m Mark) bool { return m.ID == ids[0] }); i >= 0 && foundLast {
			past.Recent = append(past.Recent, known[i])
			continue
		}
		run, runErr := records.Run(name, ids[0])
		if runErr != nil && !errors.Is(runErr, store.ErrNoRun) {
			err = runErr
		}
		if runErr != nil || run.Live() {
			continue
		}
		past.Recent = append(past.Recent, Mark{run.ID, run.Outcome})
		if !foundLast && (!run.NothingRan() || past.Last.ID == "") {
			past.Last, foundLast = Summarize(&run), !run.NothingRan()
		}
	}
	past.Recent = past.Recent[:min(len(past.Recent), RecentRuns)]
	if err != nil {
		past.unreadable = hint.Line(err)
	}
	return past
}

// Summarize cuts a record down to a row.
func Summarize(run *store.Run) Summary {
	s := Summary{ID: run.ID, Started: run.Started, Outcome: run.Outcome, Reason: run.Reason, Changed: run.Changed}
	if run.ExitCode != nil {
		s.ExitCode = *run.ExitCode
	}
	if run.CostUSD != nil {
		s.CostUSD = *run.CostUSD
	}
	return s
}
