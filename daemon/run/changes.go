package run

import (
	"fmt"
	"path/filepath"

	"svc/daemon/undo"
)

func (a *attempt) undoFolder() string { return filepath.Join(a.folder, "undo") }

// snapshotChanges keeps the state before the run where there is no gate to keep each change.
func (a *attempt) snapshotChanges() error {
	if a.policy.OS == "linux" {
		return nil
	}
	err := undo.Snapshot(a.undoFolder(), a.policy.WriteRoots(), a.Settings.KeepUndo, a.Dirs.Config, a.Dirs.State, a.plan.StateDir)
	if err != nil {
		return fmt.Errorf("cannot keep the state before the run: %w", err)
	}
	return nil
}

func (a *attempt) sealChanges() {
	if !a.started {
		return
	}
	summary, err := undo.Seal(a.undoFolder())
	if err == nil {
		a.record.Undo, a.record.Changed = summary.State, summary.Changed
		_, err = undo.Prune(a.Dirs.State, a.undoFolder(), summary, a.Settings.KeepUndo)
	}
	a.warn("undo_failed", err)
}
