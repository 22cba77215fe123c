package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"svc/internal/fence/backend"
	"svc/internal/hint"
	"svc/internal/job"
	"svc/internal/run"
	"svc/internal/state/event"
	"svc/internal/state/store"
	"svc/internal/work"
	"svc/policy"
)

// RunWork is the work that one run did in a clone, for svc keep and svc drop.
type RunWork struct {
	*work.Work
	Job Job
	Run store.Run

	runner *run.Runner
}

// runner can start git in a fence, and runs no job.
func (j Job) runner() (*run.Runner, error) {
	settings, err := job.LoadSettings(j.Dirs)
	return run.NewRunner(j.Dirs, settings, j.Records, event.Open(j.Dirs.State), nil), err
}

func (j Job) loadWork(id string) *work.Work { return work.Load(j.Records.Layout().Job(j.Name).Run(id)) }

// WaitingWork returns the IDs of the job's runs whose work waits, newest first. It first saves what is unsaved.
func (j Job) WaitingWork(ctx context.Context) ([]string, error) {
	runner, err := j.runner()
	if err != nil {
		return nil, err
	}
	runner.SaveLate(ctx, j.Name, "")
	ids, _, err := j.Records.WaitingWork(j.Name)
	return ids, err
}

// FindWork returns a run's work, which has to be waiting. id is as for FindRun, except that with none it passes
// over the runs that did no work. action is the verb for errors.
func (j Job) FindWork(ctx context.Context, action, id string) (*RunWork, error) {
	waiting, err := j.WaitingWork(ctx)
	if err != nil {
		return nil, err
	}
	found, err := j.FindRun(id)
	if err != nil {
		return nil, err
	}
	if id == "" {
		history, err := j.Records.History(j.Name, 0)
		if err != nil {
			return nil, err
		}
		found = run.WithFollowUps(j.Records, found)
		i := slices.IndexFunc(history, func(r store.Run) bool { return r.Work != "" && r.Counts() })
		if found.Work == "" && i >= 0 {
			found = run.WithFollowUps(j.Records, history[i])
		}
	}
	w := &RunWork{Work: j.loadWork(found.ID), Job: j, Run: found}
	if found.Live() || w.Work == nil || !slices.Contains(waiting, found.ID) {
		return nil, fmt.Errorf("cannot %s the work of %s: %w", action, w.Subject(), w.whyNotWaiting(action, waiting))
	}
	w.runner, err = j.runner()
	return w, err
}

func (w *RunWork) whyNotWaiting(action string, waiting []string) error {
	err, shown := errors.New("it has left none"), w.Job.DisplayName()
	switch {
	case w.Run.Live():
		return hint.With(errors.New("it is still running"), "wait for it, or end it with svc stop %s", shown)
	case w.Run.Work == store.WorkKept:
		err = fmt.Errorf("it has been kept, as %s", w.Run.Branch)
	case w.Run.Work == store.WorkDropped:
		err = errors.New("it has been dropped")
	case w.Work == nil && len(waiting) == 0:
		return hint.With(errors.New("it had no clone"),
			"its changes are in the job's folder already; svc undo %s takes them back", shown)
	}
	if len(waiting) == 0 {
		return err
	}
	return hint.With(err, "the work of another run waits: svc %s %s --run %s", action, shown, store.ShortID(waiting[0]))
}

// Subject names the run in a message.
func (w *RunWork) Subject() string { return w.Job.subjectOf(&w.Run) }

// Kept is what Keep has done.
type Kept struct {
	Refs      []work.KeptRef
	Protected []string // the protected files that those change
}

// Keep makes the work a branch in the user's repository. An empty name stands for svc/JOB/DATE.
func (w *RunWork) Keep(ctx context.Context, branch string) (kept Kept, err error) {
	if !w.Saved {
		w.runner.SaveLate(ctx, w.Job.Name, w.Run.ID)
		w.Work = cmp.Or(w.Job.loadWork(w.Run.ID), w.Work)
	}
	if err := w.Job.checkSaved(w.Work); err != nil {
		return kept, err
	}
	if w.Emptied && !w.NeedsClone() {
		return kept, hint.With(errors.New("this follow-up took all of it away"),
			"svc drop %s discards the follow-up, and leaves the work before it", w.Job.DisplayName())
	}
	if len(w.Repositories) == 0 {
		return kept, hint.With(errors.New("none of it can be a branch"), "svc diff %s --run %s says why",
			w.Job.DisplayName(), store.ShortID(w.Run.ID))
	}
	parts, err := w.Parts()
	if err != nil {
		return kept, err
	}
	name := cmp.Or(branch, work.DefaultBranch(w.Job.DisplayName(), w.Run.Started.Local().Format(time.DateOnly)))
	if kept.Refs, err = w.runner.KeepWork(ctx, w.Job.Name, w.Work, name, branch == ""); err != nil {
		return kept, err
	}
	inPlace := w.Job.policyIn(w.Clone.Root)
	for _, part := range parts {
		kept.Protected = append(kept.Protected, part.Protected(inPlace)...)
	}
	kept.Protected = slices.Compact(slices.Sorted(slices.Values(kept.Protected)))
	if w.NeedsClone() {
		return kept, nil // the rest still waits
	}
	name = kept.Refs[0].ShortName()
	for _, id := range w.Includes {
		earlier := w.Job.loadWork(id)
		record, err := w.Job.Records.Run(w.Job.Name, id)
		if err == nil && record.Work == store.WorkWaiting && earlier != nil && !earlier.NeedsClone() {
			if err := w.runner.SettleWork(ctx, w.Job.Name, earlier, name); err != nil {
				return kept, err
			}
		}
	}
	return kept, w.runner.SettleWork(ctx, w.Job.Name, w.Work, name)
}

// checkSaved says why work is still only in its clone, if it is.
func (j Job) checkSaved(w *work.Work) error {
	if w.Saved {
		return nil
	}
	return hint.With(fmt.Errorf("its work could not be saved: %s", cmp.Or(w.Failure, "its clone is in use")),
		"the clone is still there: look into it with svc exec --job %[1]s, or discard it with svc drop %[1]s",
		j.DisplayName())
}

// policyIn returns what a job could do in a folder, or nil. It knows, for one, where that repository has its hooks.
func (j Job) policyIn(dir string) *policy.Policy {
	p, err := policy.Resolve(policy.Request{OS: backend.OS(), Home: j.Dirs.Home, Dir: dir})
	if err != nil {
		return nil
	}
	return p
}

// Drop discards the work.
func (w *RunWork) Drop(ctx context.Context) error {
	return w.runner.SettleWork(ctx, w.Job.Name, w.Work, "")
}

// unpinAll takes out of the user's repositories what svc has put there for the job's waiting work.
func (j Job) unpinAll(ctx context.Context) {
	runner, _ := j.runner() // wrong settings leave the defaults
	ids, _, _ := j.Records.WaitingWork(j.Name)
	for _, id := range ids {
		if w := j.loadWork(id); w != nil {
			_ = runner.UnpinWork(ctx, j.Name, w) // the repository may be gone
		}
	}
}
