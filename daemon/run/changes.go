package run

import (
	"errors"
	"path/filepath"

	"svc/daemon/store"
	"svc/daemon/undo"
)

const undoName = "undo"

// UndoFolder returns where a run's undo data is kept.
func UndoFolder(records *store.Store, r *store.Run) string {
	return filepath.Join(records.RunDir(r.Job, r.ID), undoName)
}

func (a *attempt) undoFolder() string { return filepath.Join(a.folder, undoName) }

// snapshotChanges keeps the state before the run where there is no gate to keep each change.
// Like the gate's journal, it never keeps a job from running.
func (a *attempt) snapshotChanges() {
	if a.policy.OS != "linux" {
		a.warn("undo_failed", undo.Snapshot(a.undoFolder(), a.policy.WriteRoots(), a.Settings.KeepUndo, a.Dirs.Config, a.Dirs.State, a.plan.StateDir))
	}
}

func (a *attempt) sealChanges() {
	if !a.started {
		return
	}
	if a.Touched != nil && a.policy.OS == "linux" {
		a.Touched(undo.Touched(a.undoFolder()))
	}
	summary, err := undo.Seal(a.undoFolder())
	if a.record.Undo, a.record.Changed = summary.State, summary.Changed; err == nil {
		err = pruneChanges(a.Store, a.undoFolder(), summary, a.Settings.KeepUndo)
	}
	a.warn("undo_failed", err)
}

// SettleChanges seals a run that svc did not live to see the end of, and amends its record. Others it leaves alone.
func SettleChanges(records *store.Store, r *store.Run, keep int64) error {
	dir := UndoFolder(records, r)
	summary, err := undo.SealLate(dir)
	if err != nil || summary.Changed == 0 {
		return err
	}
	note := func(r *store.Run) { r.Undo, r.Changed = summary.State, summary.Changed }
	note(r)
	return errors.Join(records.Amend(r.Job, r.ID, note), pruneChanges(records, dir, summary, keep))
}

func pruneChanges(records *store.Store, dir string, summary undo.Summary, keep int64) error {
	removed, err := undo.Prune(records.Dir(), dir, summary, keep)
	for _, dir := range removed {
		runDir := filepath.Dir(dir)
		// The record may be gone by now, or not be finished; svc undo goes by what it finds in any case.
		_ = records.Amend(filepath.Base(filepath.Dir(runDir)), filepath.Base(runDir), func(r *store.Run) { r.Undo = undo.None })
	}
	return err
}
