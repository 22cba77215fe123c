package notify

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"svc/internal/job"
	"svc/internal/state/event"
	"svc/internal/state/store"
)

// inbox is a webhook, and what arrived there.
type inbox struct {
	*testing.T
	route   Route
	records *store.Store

	mu       sync.Mutex
	arrived  []event.Event
	failures []event.Event
}

func newInbox(t *testing.T) *inbox {
	records, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	in := &inbox{T: t, records: records}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var e event.Event
		if text, _ := io.ReadAll(r.Body); json.Unmarshal(text, &e) != nil || r.URL.Path != "/" {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		in.arrived = append(in.arrived, e)
	}))
	t.Cleanup(server.Close)
	in.route = Route{Notify: job.Notify{Desktop: new(bool), Webhook: job.Address{URL: server.URL}}}
	return in
}

func (in *inbox) notifier() *Notifier {
	return New(in.records, func(e event.Event) {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.failures = append(in.failures, e)
	})
}

// want checks the alerts for the end of a run, each as "message; hint". A new notifier stands for a new process.
func (in *inbox) want(run store.Run, alerts ...string) {
	in.Helper()
	in.arrived, run.Job, run.ExitCode = nil, "a", new(int)
	n := in.notifier()
	n.Finished(in.route, run)
	n.Close(time.Minute)
	reads := func(e event.Event, want string) bool { return e.Message+"; "+e.Hint == want }
	if !slices.EqualFunc(in.arrived, alerts, reads) {
		in.Errorf("after %s %q: got %+v, want %q", run.Outcome, run.Reason, in.arrived, alerts)
	}
}

func (in *inbox) age(by time.Duration) {
	if err := in.records.UpdateJob("a", func(state *store.JobState) {
		for key, at := range state.Alerts {
			state.Alerts[key] = at.Add(-by)
		}
	}); err != nil {
		in.Fatal(err)
	}
}

func TestSameFailureAlertsDailyAndOnRecovery(t *testing.T) {
	in := newInbox(t)
	const timedOut = "a ended: timeout; svc logs a"
	in.want(store.Run{Outcome: store.OK})
	in.want(store.Run{Outcome: store.Timeout, Reason: "it used 212 MB"}, timedOut)
	in.want(store.Run{Outcome: store.Timeout, Reason: "it used 305 MB"})
	in.want(store.Run{Outcome: store.Refused}, "a ended: refused; svc check a")
	in.want(store.Run{Outcome: store.Stopped})
	in.age(25 * time.Hour)
	in.want(store.Run{Outcome: store.Timeout, Reason: "it used 212 MB"}, timedOut)
	in.want(store.Run{Outcome: store.OK}, "a works again; svc status a")
	in.want(store.Run{Outcome: store.OK})
	in.want(store.Run{Outcome: store.OK, NewDenials: 2}, "a was denied something new; svc allow a")
	in.want(store.Run{Outcome: store.Timeout, Reason: "it used 212 MB"}, timedOut)
}

func TestOnChoosesButAnEscapeAlwaysAlerts(t *testing.T) {
	in := newInbox(t)
	in.route.On = []string{"ok"}
	in.want(store.Run{Outcome: store.Failed})
	in.want(store.Run{Outcome: store.OK}, "a ended: ok; svc logs a")
	in.want(store.Run{Outcome: store.OK}, "a ended: ok; svc logs a")
	in.arrived = nil
	n := in.notifier()
	for range 2 {
		n.Alert(in.route, event.Event{Event: event.Escape, Job: "a", Path: "/x"})
	}
	n.Close(time.Minute)
	if len(in.arrived) != 2 {
		t.Errorf("got %+v", in.arrived)
	}
}

func TestLostAlertIsSentAgainAndKeepsTheAddressSecret(t *testing.T) {
	in := newInbox(t)
	good := in.route.Webhook
	in.route.Webhook.URL += "/token"
	in.want(store.Run{Outcome: store.Failed})
	if len(in.failures) != 1 || !strings.Contains(in.failures[0].Reason, "404") ||
		strings.Contains(in.failures[0].Reason, "token") {
		t.Errorf("logged %+v", in.failures)
	}
	in.route.Webhook = good
	redeliver := func(want int) {
		t.Helper()
		n := in.notifier()
		n.Redeliver(func(string) Route { return in.route })
		n.Close(time.Minute)
		if len(in.arrived) != want {
			t.Errorf("got %+v, want %d", in.arrived, want)
		}
	}
	redeliver(0)
	box := in.notifier().outbox
	kept := box.list()["webhook"][0]
	kept.Tried = kept.Tried.Add(-firstRetry)
	if err := box.write(kept); err != nil {
		t.Fatal(err)
	}
	redeliver(1)
	redeliver(1)
}

func TestHungCommandDelaysNoOtherDestination(t *testing.T) {
	in := newInbox(t)
	in.route.Command = []string{"sh", "-c", "sleep 1000 & wait"}
	in.route.Outside = func(ctx context.Context, argv []string) (*exec.Cmd, error) {
		return exec.CommandContext(ctx, argv[0], argv[1:]...), nil
	}
	n := in.notifier()
	const alerts = 3 * laneWidth
	for range alerts {
		n.Alert(in.route, event.Event{Event: "test"})
	}
	for arrived, deadline := 0, time.Now().Add(20*time.Second); arrived < alerts; time.Sleep(time.Millisecond) {
		in.mu.Lock()
		arrived = len(in.arrived)
		in.mu.Unlock()
		if time.Now().After(deadline) {
			t.Fatalf("only %d arrived", arrived)
		}
	}
	n.Close(0)
	if len(in.failures) < alerts {
		t.Errorf("logged %+v", in.failures)
	}
}

func TestHeldRequestNamesItsJob(t *testing.T) {
	in := newInbox(t)
	n := in.notifier()
	n.Alert(in.route, event.Event{Event: "held", Job: "a", Message: "POST https://a.test/x"})
	n.Close(time.Minute)
	if len(in.arrived) != 1 || in.arrived[0].Message != "a waits for your approval" ||
		in.arrived[0].Reason != "POST https://a.test/x" {
		t.Errorf("got %+v", in.arrived)
	}
}

func TestNightlyJobAlertsEachNight(t *testing.T) {
	for alert, run := range map[string]store.Run{
		"a ended: failed; svc logs a":                          {Outcome: store.Failed},
		"a was denied something new; svc allow a":              {Outcome: store.OK, NewDenials: 1},
		"a took or changed your uncommitted edits; svc diff a": {Outcome: store.OK, UserEdits: 1},
	} {
		in := newInbox(t)
		in.want(run, alert)
		// A quicker run, the change to summer time, and the night after a run that sleep had put off.
		for _, gap := range []time.Duration{24*time.Hour - 5*time.Second, 23 * time.Hour, 14 * time.Hour} {
			in.age(gap)
			in.want(run, alert)
		}
		// A job that runs more often still alerts once a day.
		for range 5 {
			in.age(4 * time.Hour)
			in.want(run)
		}
		in.age(4 * time.Hour)
		in.want(run, alert)
	}
}

// lose ends a run while the webhook is down.
func (in *inbox) lose(run store.Run) {
	in.Helper()
	good := in.route.Webhook
	in.route.Webhook.URL += "/down"
	in.want(run)
	in.route.Webhook = good
}

// wantLate checks the events that arrive once all kept alerts are due.
func (in *inbox) wantLate(events ...string) {
	in.Helper()
	in.arrived = nil
	n := in.notifier()
	for _, kept := range n.outbox.list()["webhook"] {
		kept.Tried = kept.Tried.Add(-firstRetry)
		if err := n.outbox.write(kept); err != nil {
			in.Fatal(err)
		}
	}
	n.Redeliver(func(string) Route { return in.route })
	n.Close(time.Minute)
	isNamed := func(e event.Event, name string) bool { return e.Event == name }
	if left := n.outbox.list(); !slices.EqualFunc(in.arrived, events, isNamed) || len(left) > 0 {
		in.Errorf("got %+v, want %q; left %+v", in.arrived, events, left)
	}
}

func TestLateAlertNeverContradictsANewerOne(t *testing.T) {
	failed, ok := store.Run{Outcome: store.Failed}, store.Run{Outcome: store.OK}
	in := newInbox(t)
	in.lose(failed)
	in.wantLate(event.RunFinished)
	in.lose(ok)
	in.wantLate(Recovered)

	in.lose(failed)
	in.want(ok, "a works again; svc status a")
	in.wantLate()

	in.want(failed, "a ended: failed; svc logs a")
	in.lose(ok)
	in.want(failed, "a ended: failed; svc logs a")
	in.wantLate()

	// What a good run does not answer is still news.
	in.lose(store.Run{Outcome: store.Failed, UserEdits: 1})
	in.want(ok, "a works again; svc status a")
	in.wantLate(UserEdits)
}

func TestLateStartIsSentOnlyWhileItsRunLasts(t *testing.T) {
	in := newInbox(t)
	run := store.Run{Job: "a", ID: store.NewRunID(time.Now()), Started: time.Now()}
	loseStart := func() {
		err := in.notifier().outbox.keep("webhook", about(run, event.RunStarted, "started", "logs").Stamped())
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := in.records.Begin(&run); err != nil {
		t.Fatal(err)
	}
	loseStart()
	in.wantLate(event.RunStarted)
	loseStart()
	run.Outcome = store.OK
	if err := in.records.Finish(&run); err != nil {
		t.Fatal(err)
	}
	in.wantLate()
}
