package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"svc/internal/fence/backend"
	"svc/internal/fsx"
	"svc/internal/hint"
	"svc/internal/job"
	"svc/internal/state/layout"
	"svc/internal/state/store"
	"svc/internal/work"
	"svc/policy"
)

// saveWork takes a run's work out of its clone, unless no command ever started there. It returns the change to make to
// the run's record, also with an error: the work then waits in the clone.
func (r *Runner) saveWork(
	ctx context.Context, c *heldClone, w *work.Work, hasRun bool, log *runLog,
) (note func(*store.Run), err error) {
	ctx, cancel := afterRun(ctx)
	defer cancel()
	id, folder := w.RunID(), r.Store.Layout().Job(c.job).Run(w.RunID())
	w.Saved = w.Saved || !hasRun
	if !w.Saved {
		err = r.extractWork(ctx, c, w)
	}
	earlier := c.Users[:max(slices.Index(c.Users, id), 0)]
	if !w.HasChanges() && r.isNeededBy(c.job, earlier) { // what is amiss in the clone was so before
		w.Saved, w.Gaps, err = true, nil, nil
	}
	if err != nil && !errors.Is(err, ErrInterrupted) {
		w.Failure = err.Error()
	}
	if err != nil {
		err = hint.With(fmt.Errorf("cannot save the work, which stays in %s: %w", c.dir, err),
			"repair it with svc exec --job %[1]s, or discard it with svc drop %[1]s", job.DisplayName(c.job))
		log.warn("work_unsaved", err)
	}
	if storeErr := w.Store(); storeErr != nil {
		log.warn("work_unsaved", storeErr)
		return func(record *store.Run) { record.Work = store.WorkWaiting }, errors.Join(err, storeErr)
	}
	if w.IsEmpty() {
		log.warn("state_failed", r.Store.UnmarkWork(c.job, id))
		return func(record *store.Run) { record.Work = "" }, nil
	}
	log.warn("work_unpinned", r.withRepositories(ctx, c.job, w, w.HasPins(), w.Pin))
	bytes := fsx.Usage(folder.Work())
	if w.NeedsClone() {
		bytes += fsx.Usage(c.dir)
	} else if w.IsPushed() { // nobody has a reason to keep or drop it, so it must not stop the job
		bytes = 0
	}
	log.warn("state_failed", r.Store.MarkWork(c.job, id, bytes))
	return func(record *store.Run) {
		record.Work, record.Commits = store.WorkWaiting, work.CountCommits(folder)
		record.Changed += w.Files
	}, err
}

func (r *Runner) extractWork(ctx context.Context, c *heldClone, w *work.Work) error {
	if !fsx.Exists(c.dir) {
		return errors.New("the clone has been deleted")
	}
	unmoved := work.TakeInWorkTrees(r.Store.Layout().Job(c.job).Run(w.RunID()).Temp(), c.dir)
	if len(c.Clone.Sources) == 0 {
		if err := r.adoptClone(ctx, c); err != nil {
			return err
		}
	}
	w.Clone = c.Clone
	r.followMove(c.job, w)
	workTrees := w.Clone.WorkTreesIn(r.Dirs.JobState(c.job), c.dir)
	rules := policy.Fence{Read: slices.Concat(w.Clone.Read, w.Clone.GitDirs(), workTrees), Deny: w.Clone.Deny}
	return r.withGit(ctx, gitAccess{job: c.job, clone: c.dir, rules: rules}, func(fence work.Fence) error {
		tips, err := w.Save(fence, c.dir, c.Tips, WorkInClone(r.Store, c.job, c.id))
		w.Gaps = append(w.Gaps, unmoved...)
		switch {
		case err != nil:
			return err
		case !w.HasChanges():
			c.isStale = slices.ContainsFunc(c.Tips, func(id string) bool { return !slices.Contains(tips, id) })
			return nil
		}
		// In this order: the other way round, a second attempt would take the work for saved.
		c.Tips = tips
		if err := w.Store(); err != nil {
			return err
		}
		return c.store()
	})
}

// releaseTemp removes a run's temporary folder, unless a worktree in it may have work that is not saved yet.
func releaseTemp(folder layout.Run) error {
	if w := work.Load(folder); w != nil && w.NeedsClone() && len(work.FindWorkTrees(folder.Temp())) > 0 {
		return nil
	}
	return removeTemp(folder)
}

// adoptClone finds the source of a clone from before svc saved work, by the job's file.
func (r *Runner) adoptClone(ctx context.Context, c *heldClone) error {
	j, err := job.Read(r.Dirs, c.job)
	if err != nil {
		return err
	}
	clone, err := r.planClone(j, &store.Run{ID: c.id, Started: c.Clone.Made})
	if err != nil {
		return err
	}
	access := gitAccess{job: c.job, dir: clone.Root, rules: policy.Fence{Read: clone.Read, Deny: clone.Deny}}
	if err := r.withGit(ctx, access, clone.Adopt); err != nil {
		return err
	}
	c.Clone = clone
	return c.store()
}

// followMove looks for the user's repository at the job's dir, if it is no longer where it was.
func (r *Runner) followMove(name string, w *work.Work) {
	if fsx.Exists(w.Clone.Root) {
		return
	}
	if j, err := job.Read(r.Dirs, name); err == nil {
		if root, _, err := findRoot(r.Dirs, r.Settings, j); err == nil {
			w.Move(root)
		}
	}
}

// withRepositories calls use, if it is needed, with a fence that can write the user's git folders and sees no clone.
func (r *Runner) withRepositories(
	ctx context.Context, name string, w *work.Work, isNeeded bool, use func(work.Fence) error,
) error {
	if !isNeeded {
		return nil
	}
	r.followMove(name, w)
	if !fsx.Exists(w.Clone.Sources[0].GitDir) {
		return hint.With(fmt.Errorf("the repository %s is gone", w.Clone.Root), "set the job's dir to where it is now")
	}
	return r.withGit(ctx, writeAccess(name, w.Clone.GitDirs(), w.Clone.Read), use)
}

// SaveLate saves the work of a job's runs that did not get to it: svc was killed or shut down, or was of a version that
// saved none. It tries again after a failure only for the run whose ID is retry. What goes wrong is logged, and stored
// with the work.
func (r *Runner) SaveLate(ctx context.Context, name, retry string) {
	for _, id := range r.listClones(name) {
		c, err := r.holdClone(name, id)
		if err != nil {
			continue // whoever has it sees to it
		}
		if record, err := r.Store.Run(name, id); err == nil && !c.isKnown() && fsx.Exists(c.dir) {
			c.Clone, c.Users = work.Clone{ID: id, Made: record.Started}, []string{id}
			log := runLog{events: r.Events, job: name, id: id}
			err = errors.Join(r.Store.MarkWork(name, id, 0), work.New(folderOf(r.Store, &record), c.Clone).Store())
			if err == nil {
				err = c.store()
			}
			log.warn("work_unsaved", err)
		}
		for _, user := range c.Users {
			r.saveOneLate(ctx, c, user, user == retry)
		}
		c.release()
	}
}

func (r *Runner) saveOneLate(ctx context.Context, c *heldClone, id string, isRetry bool) {
	folder := r.Store.Layout().Job(c.job).Run(id)
	if !fsx.Exists(folder.WorkMark()) {
		return
	}
	record, err := r.Store.Run(c.job, id)
	w := work.Load(folder)
	if err != nil || record.Live() || w == nil || ctx.Err() != nil {
		return
	}
	if record.Work != "" && (w.Saved || (w.Failure != "" && !isRetry)) {
		return
	}
	log := &runLog{events: r.Events, job: c.job, id: id}
	log.warn("cleanup_failed", backend.EndStrays(string(folder)))
	note, _ := r.saveWork(ctx, c, w, true, log)
	log.warn("cleanup_failed", releaseTemp(folder))
	log.warn("state_failed", r.Store.Amend(c.job, id, func(record *store.Run) {
		note(record)
		if record.Dir == "" {
			record.Dir = filepath.Join(c.dir, c.Clone.Prefix)
		}
	}))
}

// KeepWork makes refs of saved work in the user's repository. See work.Work.Keep.
func (r *Runner) KeepWork(
	ctx context.Context, name string, w *work.Work, branch string, mayCountOn bool,
) (kept []work.KeptRef, err error) {
	err = r.withRepositories(ctx, name, w, true, func(fence work.Fence) (err error) {
		kept, err = w.Keep(fence, branch, mayCountOn)
		return err
	})
	return kept, err
}

// SettleWork records that work has been kept as a branch, or with "" that it is dropped, and frees what it held.
func (r *Runner) SettleWork(ctx context.Context, name string, w *work.Work, branch string) error {
	id, outcome := w.RunID(), store.WorkKept
	if branch == "" {
		outcome = store.WorkDropped
	}
	note := func(record *store.Run) { record.Work, record.Branch = outcome, branch }
	if err := r.Store.Amend(name, id, note); err != nil {
		return err
	}
	if err := r.freeWork(ctx, name, w, outcome); err != nil || outcome == store.WorkKept {
		return err
	}
	c, err := r.holdClone(name, w.Clone.ID)
	if err != nil {
		return nil //nolint:nilerr // it is in use, and is pruned in time
	}
	defer c.release()
	if r.isNeeded(c) {
		return nil
	}
	return c.remove()
}

func (r *Runner) freeWork(ctx context.Context, name string, w *work.Work, outcome store.Work) error {
	log := runLog{events: r.Events, job: name, id: w.RunID()}
	log.warn("cleanup_failed", r.UnpinWork(ctx, name, w))
	if w.NeedsClone() { // see releaseTemp
		log.warn("cleanup_failed", removeTemp(r.Store.Layout().Job(name).Run(w.RunID())))
	}
	return errors.Join(r.Store.UnmarkWork(name, w.RunID()), w.Discard(outcome == store.WorkKept))
}

// settleArrived marks as kept the work of a job's earlier runs that the user's own branches have by now.
func (r *Runner) settleArrived(ctx context.Context, name string, clone work.Clone) error {
	const mostAtOnce = 20 // each takes a fence, and the run waits for it
	ids, _, err := r.Store.WaitingWork(name)
	var waiting []*work.Work
	for _, id := range ids {
		w := work.Load(r.Store.Layout().Job(name).Run(id))
		if w != nil && !w.NeedsClone() && w.Clone.Root == clone.Root {
			waiting = append(waiting, w)
		}
	}
	if len(waiting) == 0 || ctx.Err() != nil {
		return err
	}
	ctx, cancel := afterRun(ctx)
	defer cancel()
	var arrived map[*work.Work]string
	rules := policy.Fence{Read: slices.Concat(clone.Read, clone.GitDirs()), Deny: clone.Deny}
	err = r.withGit(ctx, gitAccess{job: name, rules: rules}, func(fence work.Fence) (err error) {
		arrived, err = work.FindArrived(fence, waiting)
		return err
	})
	waiting = slices.DeleteFunc(waiting, func(w *work.Work) bool { return arrived[w] == "" })
	for _, w := range waiting[max(len(waiting)-mostAtOnce, 0):] {
		failure := r.Store.NoteArrival(name, w.RunID(), arrived[w])
		if failure == nil {
			failure = r.freeWork(ctx, name, w, store.WorkKept)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// UnpinWork lets the user's `git gc` have the commits on which work rests.
func (r *Runner) UnpinWork(ctx context.Context, name string, w *work.Work) error {
	return r.withRepositories(ctx, name, w, w.HasPins(), w.Unpin)
}
