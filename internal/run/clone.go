package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"svc/internal/fsx"
	"svc/internal/hint"
	"svc/internal/job"
	"svc/internal/job/schedule"
	"svc/internal/state/store"
	"svc/internal/work"
	"svc/policy"
)

// findRoot returns the top of the repository that holds a job's dir, and the path from there to dir.
func findRoot(dirs job.Dirs, settings job.Settings, j *job.Job) (root, prefix string, err error) {
	plan, err := j.Expand(dirs, settings, job.Instance{})
	if err != nil {
		return "", "", err
	}
	if root, prefix, err = work.FindRoot(plan.Origin, dirs.Home); err != nil {
		return "", "", fmt.Errorf("cannot clone %s: %w", plan.Origin, err)
	}
	return root, prefix, nil
}

// planClone describes a clone of a job's dir that has not been made yet.
func (r *Runner) planClone(j *job.Job, record *store.Run) (work.Clone, error) {
	clone := work.Clone{ID: record.ID, Made: record.Started}
	plan, err := j.Expand(r.Dirs, r.Settings, job.Instance{})
	if err != nil {
		return clone, err
	}
	clone.Read, clone.Deny = ownRules(plan.Layers)
	clone.Read = slices.DeleteFunc(clone.Read, func(path string) bool { return fsx.Within(path, r.Dirs.Data) })
	clone.Root, clone.Prefix, err = findRoot(r.Dirs, r.Settings, j)
	return clone, err
}

// provideClone gives a run its clone: a fresh one, or the one with the work that the run is to see. The result is for
// closeClone, and may come with an error.
func (r *Runner) provideClone(ctx context.Context, run *run, inst *instance) (*heldClone, error) {
	name := run.Job.Name
	r.SaveLate(ctx, name, "")
	planned, err := r.planClone(run.Job, &run.record)
	if err != nil {
		return nil, err
	}
	id, earlier, err := r.findEarlierWork(run, planned.Root)
	if err != nil {
		return nil, err
	}
	c, err := r.holdClone(name, id)
	if errors.Is(err, fsx.ErrLocked) && run.Continue == "" {
		c, err = r.holdClone(name, run.record.ID)
	}
	if errors.Is(err, fsx.ErrLocked) {
		return nil, hint.With(errors.New("another command is at work in that run's clone"), "wait for it to end")
	} else if err != nil {
		return nil, fsx.Explain(fmt.Errorf("cannot make a folder for the clone: %w", err))
	}
	if !run.record.Borrowed() { // old clones go while the job runs, or to make room if this one did not fit
		defer c.pruning.Go(func() { run.log.warn("cleanup_failed", r.pruneClones(name)) })
	}
	isUsable := len(c.Users) > 0 && fsx.Exists(c.dir) && (c.Clone.Root == planned.Root || r.isNeeded(c))
	if !isUsable {
		if earlier != nil {
			planned.Made, planned.Sources = earlier.Clone.Made, earlier.Clone.Sources
		}
		planned.ID = c.id
		if err := r.fillClone(ctx, run.Job, c, planned, earlier); err != nil {
			return c, err
		}
	}
	inst.clone, inst.prefix = c.dir, c.Clone.Prefix
	run.record.Dir = filepath.Join(c.dir, c.Clone.Prefix)

	// From here on the run is not pruned and nor is the clone, whatever becomes of this process.
	w := work.New(folderOf(r.Store, &run.record), c.Clone)
	w.FollowsUp = run.Continue != ""
	c.Users = append(c.Users, run.record.ID)
	if err := errors.Join(r.Store.MarkWork(name, run.record.ID, 0), w.Store(), c.store()); err != nil {
		return c, err
	}
	c.work = w
	return c, nil
}

// findEarlierWork returns the clone in which a run is to work, and the newest work that was saved from it, if any.
// svc attach names a run. svc exec --job looks at the job's latest, for as long as its work waits.
func (r *Runner) findEarlierWork(run *run, root string) (clone string, saved *work.Work, err error) {
	name, id := run.Job.Name, run.Continue
	if id == "" && run.record.Borrowed() {
		history, _ := r.Store.History(name, 0) // without it, there is no work to look at
		i := slices.IndexFunc(history, func(past store.Run) bool { return past.Counts() && !past.Live() })
		if i >= 0 && history[i].Work == store.WorkWaiting {
			id = history[i].ID
		}
	}
	if id == "" {
		return run.record.ID, nil, nil
	}
	named := work.Load(r.Store.Layout().Job(name).Run(id))
	switch {
	case named == nil:
		return id, nil, nil
	case named.Clone.Root == root || !fsx.Exists(named.Clone.Root):
	case run.Continue == "":
		return run.record.ID, nil, nil
	default:
		return "", nil, hint.With(fmt.Errorf("that run worked on %s", named.Clone.Root), "set the job's dir back to it")
	}
	for _, w := range WorkInClone(r.Store, name, named.Clone.ID) {
		if record, err := r.Store.Run(name, w.RunID()); err == nil && record.Work != store.WorkDropped {
			w.Move(root)
			return named.Clone.ID, w, nil
		}
	}
	return named.Clone.ID, nil, nil
}

// WorkInClone returns the work that runs have saved from one clone, newest first.
func WorkInClone(records *store.Store, name, clone string) (all []*work.Work) {
	ids, _ := records.RunIDs(name) // whoever asks has found a run among them
	for _, id := range ids {
		if id < clone {
			break
		}
		w := work.Load(records.Layout().Job(name).Run(id))
		if w != nil && w.Clone.ID == clone && w.HasChanges() {
			all = append(all, w)
		}
	}
	return all
}

// WithFollowUps returns the newest follow-up, by svc attach, that has changed a run's work; or else that run.
func WithFollowUps(records *store.Store, found store.Run) store.Run {
	if w := work.Load(folderOf(records, &found)); w != nil {
		for _, later := range WorkInClone(records, found.Job, w.Clone.ID) {
			record, err := records.Run(found.Job, later.RunID())
			if err == nil && later.FollowsUp && !record.Live() && record.Work != store.WorkDropped {
				return record
			}
		}
	}
	return found
}

// fillClone makes a clone, with earlier work in it if there is any.
func (r *Runner) fillClone(ctx context.Context, j *job.Job, c *heldClone, clone work.Clone, earlier *work.Work) error {
	c.cloneState, c.isFresh = cloneState{Clone: clone}, true
	if err := errors.Join(c.store(), fsx.RemoveTree(c.dir), os.Mkdir(c.dir, 0o700)); err != nil {
		return fsx.Explain(fmt.Errorf("cannot make a folder for the clone: %w", err))
	}
	if j.Timeout > 0 {
		limit := max(j.Timeout, gitTimeout)
		cause := overLimit("git took more than " + schedule.FormatDuration(limit))
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, limit, cause)
		defer cancel()
	}
	origin := filepath.Join(clone.Root, clone.Prefix)
	access := gitAccess{job: j.Name, dir: origin, clone: c.dir, rules: policy.Fence{Read: clone.Read, Deny: clone.Deny}}
	err := r.withGit(ctx, access, func(fence work.Fence) error {
		if err := c.Clone.Make(fence, c.dir, j.From); err != nil || earlier == nil {
			return err
		}
		c.Tips = earlier.TipIDs()
		return earlier.Restore(fence, c.dir)
	})
	if err != nil {
		return fmt.Errorf("cannot clone %s: %w", origin, err)
	}
	return nil
}

// closeClone saves a run's work and lets go of its clone. A run whose work cannot be saved has not ended well.
func (r *Runner) closeClone(ctx context.Context, run *run, c *heldClone, result error) error {
	defer c.release()
	c.pruning.Wait()
	if c.work == nil {
		if c.isFresh {
			run.log.warn("cleanup_failed", errors.Join(r.Store.UnmarkWork(c.job, run.record.ID), c.remove()))
		}
		return result
	}
	// If this run has repaired the clone, the work that could not be saved is still that of the run which did it.
	for _, earlier := range c.Users[:len(c.Users)-1] {
		r.saveOneLate(ctx, c, earlier, true)
	}
	note, err := r.saveWork(ctx, c, c.work, run.executor.last != nil, run.log)
	note(&run.record)
	if !run.record.Borrowed() {
		run.log.warn("cleanup_failed", r.settleArrived(ctx, c.job, c.Clone))
	}
	// A clone that only a look had is of use to nobody, and one that has lost its work is better made again.
	if isSpare := c.isStale || (c.id == run.record.ID && run.record.Borrowed()); isSpare && !r.isNeeded(c) {
		run.log.warn("cleanup_failed", c.remove())
	}
	v, isVerdict := errors.AsType[verdict](result)
	if err != nil && (result == nil || (isVerdict && v.outcome == store.Skipped)) {
		return verdict{store.Failed, hint.Line(err)}
	}
	return result
}
