package run

import (
	"errors"

	"svc/internal/fence/backend"
	"svc/internal/state/event"
	"svc/internal/state/layout"
	"svc/internal/state/store"
)

// Recover records as interrupted the runs whose svc has died, and clears away what they left.
func Recover(records *store.Store, events *event.Log) ([]store.Run, error) {
	removeStaleChecks(layout.State(records.Dir()))
	runs, err := records.Recover()
	for i, record := range runs {
		log := runLog{events: events, job: record.Job, id: record.ID}
		log.warn("cleanup_failed", cleanUpAfterCrash(records.RunDir(record.Job, record.ID)))
		log.warn("spending_failed", recoverCost(records, &runs[i]))
	}
	return runs, err
}

// cleanUpAfterCrash ends the processes of a run or a check, and removes its temporary folder even if that fails.
func cleanUpAfterCrash(folder string) error {
	err := backend.EndStrays(folder)
	return errors.Join(err, releaseTemp(layout.Run(folder)))
}
