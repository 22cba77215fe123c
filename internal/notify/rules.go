package notify

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"svc/internal/job"
	"svc/internal/network/held"
	"svc/internal/state/event"
	"svc/internal/state/store"
)

// The events that exist only as alerts.
const (
	Recovered = "recovered"
	Invalid   = "invalid"
	Quiet     = "quiet"
	Digest    = "digest"
	UserEdits = "user_edits"
)

const (
	repeatAfter = 24 * time.Hour
	// newAfter is the pause after which the same thing is news again. Nightly runs are often less than a day apart.
	newAfter = 12 * time.Hour
	// heldBackPrefix marks the hour in which an alert was last held back as a repeat.
	heldBackPrefix = "held back "
	// failurePrefix marks the remembered alerts that the next good run answers.
	failurePrefix = "failure "
)

// wants tells whether one of names is asked for. Without an `on`, usual decides.
func (r Route) wants(usual bool, names ...string) bool {
	if r.On == nil {
		return usual
	}
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(r.On, name) })
}

// Alert sends what cannot wait for the end of a run, whatever `on` says: an escape, a held request, a fault of svc.
func (n *Notifier) Alert(route Route, e event.Event) {
	switch e.Event {
	case held.Event:
		e.Message, e.Reason = job.DisplayName(e.Job)+" waits for your approval", e.Message
	case event.Escape:
		e.Message = fmt.Sprintf("%s wrote outside its fence and is quarantined", job.DisplayName(e.Job))
		e.Reason = e.Path + ": " + e.Evidence
		e.Hint = "svc escapes --job " + job.DisplayName(e.Job)
	}
	n.post(route, e)
}

// Started tells of a run's start, to those who ask for that.
func (n *Notifier) Started(route Route, run store.Run) {
	if route.wants(false, event.RunStarted) {
		n.post(route, about(run, event.RunStarted, "started", "logs -f"))
	}
}

// Invalid tells that a job cannot run as its file stands.
func (n *Notifier) Invalid(route Route, e event.Event) {
	if route.wants(true, Invalid) {
		n.daily(route, Invalid+" "+gist(e.Reason), e)
	}
}

// Quiet tells that a job has had no ok run for longer than its ok_within, whatever `on` says. It does so once a day,
// or with once only until the next ok run.
func (n *Notifier) Quiet(route Route, name, reason string, once bool) {
	const key = failurePrefix + Quiet
	if state, _ := n.store.JobState(name); once && !state.Alerts[key].IsZero() {
		return
	}
	n.daily(route, key, event.Event{
		Level: event.Error, Event: Quiet, Job: name,
		Message: name + " has gone quiet", Reason: reason, Hint: "svc history " + name,
	})
}

// Finished tells how a run ended. An escape has had its Alert by then.
func (n *Notifier) Finished(route Route, run store.Run) {
	e := about(run, event.RunFinished, "ended: "+string(run.Outcome), "logs")
	recovered := run.Outcome == store.OK && n.forgetFailures(run.Job)
	wanted := route.wants(run.Outcome.NeedsAttention(), string(run.Outcome), event.RunFinished)
	switch {
	case recovered:
		n.post(route, about(run, Recovered, "works again", "status"))
	case !wanted, run.Outcome == store.Escaped:
	case run.Outcome.NeedsAttention():
		e.Level = event.Error
		if run.Outcome == store.Refused {
			e.Hint = "svc check " + job.DisplayName(run.Job)
		}
		key := failurePrefix + string(run.Outcome)
		if run.ExitCode != nil {
			key += fmt.Sprint(" ", *run.ExitCode)
		}
		n.daily(route, key+" "+gist(run.Reason), e)
	case run.NothingRan():
		n.daily(route, string(store.Skipped)+" "+gist(run.Reason), e)
	default:
		n.post(route, e)
	}
	if run.NewDenials > 0 && route.wants(run.Outcome == store.OK, event.Denied) {
		e := about(run, event.Denied, "was denied something new", "allow")
		e.Count, e.Reason = run.NewDenials, fmt.Sprintf("%s; new denials: %d", run.Outcome, run.NewDenials)
		n.daily(route, event.Denied, e)
	}
	if run.UserEdits > 0 && route.wants(true, string(run.Outcome), event.RunFinished, string(store.Failed)) {
		e := about(run, UserEdits, "took or changed your uncommitted edits", "diff")
		e.Level, e.Count = event.Warn, run.UserEdits
		n.daily(route, UserEdits, e)
	}
	if run.Suspects != nil && *run.Suspects > 0 && route.wants(false, event.Suspect) {
		e := about(run, event.Suspect, "ran while watched files changed", "escapes --job")
		e.Count = *run.Suspects
		n.post(route, e)
	}
}

func about(run store.Run, kind, what, command string) event.Event {
	name := job.DisplayName(run.Job)
	return event.Event{
		Event: kind, Job: run.Job, Run: run.ID, Trigger: run.Trigger, Outcome: string(run.Outcome),
		ExitCode: run.ExitCode, Reason: run.Reason, Message: name + " " + what, Hint: "svc " + command + " " + name,
		AgentMessage: run.Message, CostUSD: run.CostUSD, Tokens: run.Tokens,
	}
}

// gist leaves out of a reason the times, sizes and IDs in which the same failure differs from run to run.
func gist(reason string) string {
	words := slices.DeleteFunc(strings.Fields(reason), func(word string) bool {
		return unicode.IsDigit(rune(word[0])) || len(word) > 60
	})
	return fmt.Sprintf("%.120s", strings.Join(words, " "))
}

// daily sends e unless the same was sent within a day and has kept coming since. If that cannot be known, it is sent.
func (n *Notifier) daily(route Route, key string, e event.Event) {
	now, repeat := time.Now(), false
	_ = n.store.UpdateJob(e.Job, func(state *store.JobState) {
		within := func(key string, span time.Duration) bool { return now.Sub(state.Alerts[key]).Abs() < span }
		repeat = within(key, newAfter) || (within(key, repeatAfter) && within(heldBackPrefix+key, newAfter))
		if repeat {
			state.Alerts[heldBackPrefix+key] = now.Truncate(time.Hour) // so that few repeats cost a write
			return
		}
		maps.DeleteFunc(state.Alerts, func(old string, at time.Time) bool {
			awaitsRecovery := strings.HasPrefix(old, failurePrefix) && !strings.HasPrefix(key, failurePrefix)
			return now.Sub(at).Abs() >= repeatAfter && !awaitsRecovery && old != Recovered
		})
		if state.Alerts == nil {
			state.Alerts = map[string]time.Time{}
		}
		state.Alerts[key] = now
	})
	if !repeat {
		n.post(route, e)
	}
}

// forgetFailures reports whether a person has been told of a failure since the last good run.
func (n *Notifier) forgetFailures(name string) (told bool) {
	_ = n.store.UpdateJob(name, func(state *store.JobState) {
		maps.DeleteFunc(state.Alerts, func(key string, _ time.Time) bool {
			failure := strings.HasPrefix(key, failurePrefix)
			told = told || failure
			return failure
		})
		if told {
			state.Alerts[Recovered] = time.Now()
		}
	})
	return told
}

// isOutdated reports whether an alert that has waited would now say the opposite of what is so.
func (n *Notifier) isOutdated(e event.Event) bool {
	state, _ := n.store.JobState(e.Job) // in doubt, it is sent
	outcome := store.Outcome(e.Outcome)
	switch {
	case e.Event == event.RunStarted, e.Event == held.Event:
		return e.Run != "" && !n.store.IsLive(e.Job, e.Run)
	case e.Event == Quiet, e.Event == event.RunFinished && outcome.NeedsAttention():
		return state.Alerts[Recovered].After(e.Time)
	case e.Event == Recovered, e.Event == event.RunFinished && outcome == store.OK:
		for key, at := range state.Alerts {
			if strings.HasPrefix(key, failurePrefix) && at.After(e.Time) {
				return true
			}
		}
	}
	return false
}
