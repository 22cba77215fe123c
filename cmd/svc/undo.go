package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"svc/daemon/run"
	"svc/daemon/store"
	"svc/daemon/undo"
	"svc/hint"
)

func newUndoCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo NAME [PATH...]",
		Short: "Put back what a run changed",
		Long: `Put back what a run changed in its write grants, and remove what it made. svc
shows the plan and asks first.

If any of those files has changed again since, svc touches nothing and names
them. Paths undo just those files and folders. An undo that was cut off finishes
when run again.`,
		Example: `  svc undo review
  svc undo review --yes src/ README.md
  svc undo .                  # the last svc exec in this folder`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeJobThenPaths,
	}
	id := a.runFlag(cmd)
	var u undoer
	cmd.Flags().BoolVarP(&u.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&u.dryRun, "dry-run", false, "only show the plan")
	cmd.Flags().BoolVar(&u.options.Partial, "partial", false, "put back what can be, and leave the rest")
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		if *id == "" {
			*id = a.unfinishedUndo(args[0])
		}
		if u.runChanges, err = a.loadChanges("undo", args[0], *id); err != nil {
			return err
		}
		if u.options.Paths, err = u.locate(args[1:]); err != nil {
			return err
		}
		if len(u.Changes) == 0 {
			u.noteNothing("undo", "changed nothing")
			return nil
		}
		if err := u.undo(); err != nil {
			return fmt.Errorf("cannot undo %s: %w", u.subject(), err)
		}
		return nil
	}
	return cmd
}

// unfinishedUndo returns the run whose undo was cut off, if any, so that the same command finishes it after more runs.
func (a *app) unfinishedUndo(arg string) string {
	name, _ := storedName(arg)
	records, err := a.records()
	if err != nil {
		return ""
	}
	ids, _ := records.RunIDs(name)
	for _, id := range ids {
		if undo.Unfinished(run.UndoFolder(records, &store.Run{Job: name, ID: id})) {
			return id
		}
	}
	return ""
}

type undoer struct {
	*runChanges
	options     undo.Options
	yes, dryRun bool
}

func (u *undoer) undo() error {
	if slices.ContainsFunc(u.history, func(r store.Run) bool { return r.Live() }) {
		return hint.With(errors.New("the job is running"), "wait for it, or end it with svc stop %s", u.jobName())
	}
	plan, err := u.Plan(u.options)
	if err != nil {
		return err
	}
	if !plan.Possible() || !plan.Whole() && plan.Empty() {
		return u.refusal(plan)
	}
	if !plan.Empty() {
		u.printPlan(plan)
	}
	if u.dryRun {
		return nil
	}
	if !u.yes && !plan.Empty() {
		if agreed, err := u.app.confirm("Undo?"); err != nil {
			return err
		} else if !agreed {
			u.app.notef("Nothing was touched.")
			return exitWith(exitFailure, nil)
		}
	}
	if err := u.apply(plan); err != nil {
		return err
	}
	u.report(plan)
	return nil
}

func (u *undoer) refusal(plan *undo.Plan) error {
	lines := []string{"nothing was touched, because of these files:"}
	if plan.Incomplete {
		lines[0] = "nothing was touched, because the run changed more than svc could record"
	}
	for _, o := range plan.Obstacles {
		lines = append(lines, fmt.Sprintf("  %s: %s", u.show(o.Path), o.Why))
	}
	err := errors.New(strings.Join(lines, "\n"))
	switch {
	case plan.Resumed:
		return hint.With(err, "an earlier undo was cut off: move these away, then run the same command again")
	case u.options.Partial:
		return err
	}
	for _, later := range u.history {
		if later.ID > u.run.ID && later.Changed > 0 && !later.Undone {
			return hint.With(err, "undo later runs first (svc undo %s --run %s), name the paths to put back, or add --partial", u.jobName(), store.ShortID(later.ID))
		}
	}
	return hint.With(err, "name the paths to put back, or add --partial to put back all the rest")
}

func (u *undoer) printPlan(plan *undo.Plan) {
	a := u.app
	if plan.Resumed {
		a.printf("Finishing the undo of %s, which was cut off:", u.heading())
	} else {
		a.printf("Undoing %s in %s:", u.heading(), a.shortPath(u.run.Dir))
	}
	rows := a.newTable()
	for _, g := range u.Groups(plan.Entries) {
		name, count := u.show(g.Path), ""
		if g.IsFolder {
			name += "/"
		}
		if g.InPart {
			name = plural(g.Count, "file") + " in " + name
		} else if g.Count > 1 {
			count = plural(g.Count, "file")
		}
		switch g.Kind {
		case undo.Added:
			rows.add("  "+a.paint(red, "remove"), name, count)
		case undo.Deleted:
			rows.add("  "+a.paint(green, "restore"), name, count)
		case undo.Modified:
			rows.add("  "+a.paint(yellow, "revert"), name, count)
		case undo.Renamed:
			rows.add("  "+a.paint(cyan, "move"), name+" -> "+u.show(g.From), count)
		}
	}
	for _, o := range plan.Obstacles {
		rows.add("  leave", u.show(o.Path), o.Why)
	}
	rows.print()
}

func (u *undoer) apply(plan *undo.Plan) error {
	var step func(done, total int)
	if next := time.Now().Add(time.Second); isTerminal(u.app.stderr) {
		const clearLine = "\r\x1b[K"
		defer fmt.Fprint(u.app.stderr, clearLine)
		step = func(done, total int) {
			if now := time.Now(); now.After(next) {
				next = now.Add(time.Second / 10)
				_, _ = fmt.Fprintf(u.app.stderr, "%sUndoing... %d%%", clearLine, 100*done/total)
			}
		}
	}
	if err := plan.Apply(step); err != nil || !u.Undone() || u.Incomplete {
		return err
	}
	return u.records.Amend(u.run.Job, u.run.ID, func(r *store.Run) { r.Undone = true })
}

func (u *undoer) report(plan *undo.Plan) {
	count := plural(len(plan.Entries), "file")
	switch {
	case plan.Empty() && len(u.options.Paths) > 0:
		u.app.notef("Those paths are back already.")
	case plan.Empty():
		u.noteNothing("undo", "is undone already")
	case u.Incomplete:
		u.app.printf("Undone in part: %s put back. The run changed more than svc could record.", count)
	case !u.Undone():
		u.app.printf("Undone in part: %s put back. The run's other changes remain.", count)
	default:
		u.app.printf("Undone: %s put back.", count)
	}
}
