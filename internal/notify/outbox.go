package notify

import (
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"time"

	"svc/internal/fsx"
	"svc/internal/state/event"
)

const (
	// RedeliverPause is how often Redeliver is worth calling.
	RedeliverPause = 10 * time.Second
	// A command or webhook that fails gets twice as long before each further try, which makes 17 hours in all.
	firstRetry = time.Minute
	maxTries   = 11
)

// outbox is the folder of the alerts that have not arrived, which all of svc's processes share. It holds only the
// latest of each kind for a job and a way, so it stays small on a machine that never has a desktop.
type outbox struct{ dir string }

// pendingAlert is an alert in the outbox. It has no address, which can be a secret, and can change meanwhile.
type pendingAlert struct {
	Way   string      `json:"way"`
	Tries int         `json:"tries"`
	Tried time.Time   `json:"tried"`
	Alert event.Event `json:"alert"`
}

// due tells whether to try again. A desktop costs nothing to look for, and a person may just have logged in.
func (p pendingAlert) due() bool {
	return p.Way == wayDesktop || time.Since(p.Tried).Abs() >= firstRetry<<max(p.Tries-1, 0)
}

func (o outbox) path(p pendingAlert) string {
	name := fnv.New64()
	_, _ = fmt.Fprintln(name, p.Way, p.Alert.Job, p.Alert.Event, p.Alert.Message)
	return filepath.Join(o.dir, fmt.Sprintf("%x.json", name.Sum64()))
}

func (o outbox) keep(way string, e event.Event) error {
	return o.write(pendingAlert{Way: way, Tries: 1, Tried: time.Now(), Alert: e})
}

func (o outbox) write(p pendingAlert) error {
	return fsx.SaveJSON(o.path(p), p, "keep the alert for another try")
}

// list returns the alerts by their way, oldest first.
func (o outbox) list() map[string][]pendingAlert {
	entries, _ := os.ReadDir(o.dir) // it is made with the first alert
	var pending []pendingAlert
	for _, entry := range entries {
		path := filepath.Join(o.dir, entry.Name())
		if p := fsx.LoadJSON[pendingAlert](path); o.path(p) == path {
			pending = append(pending, p)
		}
	}
	slices.SortFunc(pending, func(a, b pendingAlert) int { return a.Alert.Time.Compare(b.Alert.Time) })
	byWay := map[string][]pendingAlert{}
	for _, p := range pending {
		byWay[p.Way] = append(byWay[p.Way], p)
	}
	return byWay
}

// contains tells whether p is still there as it was read, and has been neither sent nor replaced by a later alert.
func (o outbox) contains(p pendingAlert) bool {
	now := fsx.LoadJSON[pendingAlert](o.path(p))
	return now.Way == p.Way && now.Tried.Equal(p.Tried)
}

func (o outbox) drop(p pendingAlert) {
	if o.contains(p) {
		_ = os.Remove(o.path(p)) // at worst it is sent twice
	}
}

// Redeliver tries again, in the background, the alerts that have not arrived. routeOf says where a job's alerts go
// now; the daemon's own have "" for a job.
func (n *Notifier) Redeliver(routeOf func(job string) Route) {
	for way, pending := range n.outbox.list() {
		n.inBackground(func() {
			lock, err := fsx.TryLock(filepath.Join(n.outbox.dir, way+".lock"), os.O_CREATE)
			if err != nil {
				return // an earlier call, or another process, is at it
			}
			defer fsx.Unlock(lock)
			for _, p := range pending {
				if !p.due() || !n.outbox.contains(p) {
					continue
				}
				if !n.resend(p, routeOf(p.Alert.Job)) && way == wayDesktop {
					return // there is no desktop for the others either
				}
			}
		})
	}
}

// resend reports whether the alert has been dealt with.
func (n *Notifier) resend(p pendingAlert, route Route) bool {
	destinations := route.destinations()
	i := slices.IndexFunc(destinations, func(d destination) bool { return d.name == p.Way })
	if i < 0 || n.isOutdated(p.Alert) {
		n.outbox.drop(p) // nobody wants it any more
		return true
	}
	e := p.Alert
	if p.Way == wayDesktop { // which shows no time but that of arrival
		e.Reason = e.Time.Local().Format("Mon 2 Jan 15:04") + ": " + e.Reason
	}
	err := n.inLane(destinations[i], e)
	if err == nil {
		n.outbox.drop(p)
		return true
	}
	if p.Way == wayDesktop || !n.outbox.contains(p) {
		return false
	}
	if p.Tries+1 >= maxTries {
		n.outbox.drop(p)
		err = fmt.Errorf("%w; that was the last of %d tries", err, maxTries)
	} else {
		p.Tries, p.Tried = p.Tries+1, time.Now()
		_ = n.outbox.write(p) // otherwise the next try only comes sooner
	}
	n.logFailure(destinations[i], p.Alert, err)
	return false
}
