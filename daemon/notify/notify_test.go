package notify

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"svc/daemon/event"
	"svc/daemon/job"
	"svc/daemon/store"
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
	in.route = Route{Notify: job.Notify{Desktop: new(bool), Webhook: server.URL}, Path: "/usr/bin:/bin"}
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
	if !slices.EqualFunc(in.arrived, alerts, func(e event.Event, want string) bool { return e.Message+"; "+e.Hint == want }) {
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
	if n.Close(time.Minute); len(in.arrived) != 2 {
		t.Errorf("got %+v", in.arrived)
	}
}

func TestLostAlertIsSentAgainAndKeepsTheAddressSecret(t *testing.T) {
	in := newInbox(t)
	good := in.route.Webhook
	in.route.Webhook += "/token"
	in.want(store.Run{Outcome: store.Failed})
	if len(in.failures) != 1 || !strings.Contains(in.failures[0].Reason, "404") || strings.Contains(in.failures[0].Reason, "token") {
		t.Errorf("logged %+v", in.failures)
	}
	in.route.Webhook = good
	in.age(11 * time.Minute)
	in.want(store.Run{Outcome: store.Failed}, "a ended: failed; svc logs a")
}

func TestHungCommandDelaysNoOtherDestination(t *testing.T) {
	in := newInbox(t)
	in.route.Command = []string{"sh", "-c", "sleep 1000 & wait"}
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
	if n.Close(0); len(in.failures) < alerts {
		t.Errorf("logged %+v", in.failures)
	}
}

func TestCommandThatAJobCouldRewrite(t *testing.T) {
	dir := t.TempDir()
	for name, mode := range map[string]os.FileMode{"program": 0o700, "plain script": 0o600, "log": 0o600} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"), mode); err != nil {
			t.Fatal(err)
		}
	}
	refused := errors.New("refused")
	route := Route{Notify: job.Notify{Desktop: new(bool)}, Path: dir + ":/usr/bin:/bin", Vet: func(files []string) map[string]error {
		verdicts := map[string]error{}
		for _, file := range files {
			if strings.HasPrefix(file, dir) {
				verdicts[file] = refused
			}
		}
		return verdicts
	}}
	for _, c := range []struct {
		argv []string
		want error
	}{
		{[]string{dir + "/program"}, refused},
		{[]string{"program"}, refused},
		{[]string{"env", dir + "/program"}, refused},
		{[]string{"sh", "-e", dir + "/plain script"}, refused},
		{[]string{"sh", "-c", "cat | " + dir + "/program"}, refused},
		{[]string{"sh", "-c", "cat >>" + dir + "/log; ! command -v program"}, nil},
		{[]string{"tee", "-a", dir + "/log"}, nil},
	} {
		route.Command = c.argv
		if err := Send(t.Context(), route, event.Event{Event: "test"}); !errors.Is(err, c.want) {
			t.Errorf("%q: got %v, want %v", c.argv, err, c.want)
		}
	}
}
