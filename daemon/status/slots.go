package status

import (
	"slices"
	"strings"
	"time"

	"svc/daemon/schedule"
)

// slots is what a schedule answered, in Unix seconds. It holds from asked until next, for the same job file and past.
type slots struct {
	asked, next int64
	owed        int64 // the first slot that nothing has been done about
}

// findSlots asks the job's schedule unless the last answer still holds, and reports whether it asked.
func (j *Job) findSlots(now time.Time) bool {
	if j.Schedule == "" || j.slots.asked <= now.Unix() && now.Unix() < j.slots.next {
		return false
	}
	// Both texts come from a job that has loaded, so they parse.
	lines, _ := schedule.Parse(strings.Split(j.Schedule, "; ")...)
	if j.Zone != "" {
		lines.Zone, _ = schedule.LoadZone(j.Zone)
	}
	// A slot from before the job's last edit or run is not owed.
	dealtWith := slices.MaxFunc([]time.Time{j.lastSlot, j.Last.Started, time.Unix(0, j.file.Changed)}, time.Time.Compare)
	j.slots = slots{now.Unix(), lines.Upcoming(j.lastSlot, now).Unix(), lines.Upcoming(j.lastSlot, dealtWith.In(now.Location())).Unix()}
	return true
}

// showSlots sets Next and Overdue, for a job that takes its slots.
func (j *Job) showSlots(now time.Time) {
	if j.Schedule == "" || j.Error != "" || !j.Enabled || j.Paused || j.Quarantined {
		return
	}
	j.Next = time.Unix(j.slots.next, 0).In(now.Location())
	if owed := time.Unix(j.slots.owed, 0); j.State == Idle && now.Sub(owed) > schedule.OnTime {
		j.Overdue = owed.In(now.Location())
	}
}
