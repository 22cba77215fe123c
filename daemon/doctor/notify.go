package doctor

import (
	"cmp"
	"context"
	"strings"

	"svc/daemon"
	"svc/daemon/event"
	"svc/daemon/job"
	"svc/hint"
)

// checkNotifications tries the desktop apart from the rest: it is on by default, so lacking one is only a gap.
func (e *exam) checkNotifications(ctx context.Context) Finding {
	chosen, file := e.settings.Notify, e.dirs.SettingsFile()
	var sent []string
	if len(chosen.Command) > 0 {
		sent = append(sent, "the command")
	}
	if chosen.Webhook != "" {
		sent = append(sent, "the webhook")
	}
	if err := e.sendTest(ctx, job.Notify{Desktop: new(false), Command: chosen.Command, Webhook: chosen.Webhook}); err != nil {
		return fail(err.Error(), cmp.Or(hint.Of(err), "correct [notify] in "+file))
	}
	if chosen.ToDesktop() {
		if err := e.sendTest(ctx, job.Notify{}); err != nil {
			return warn(err.Error(), desktopFix+file)
		}
		sent = append(sent, "the desktop")
	}
	if len(sent) == 0 {
		return warn("nobody is told when a job fails", "set desktop, command or webhook under [notify] in "+file)
	}
	return pass("sent a test to %s; see that it arrived", strings.Join(sent, " and "))
}

func (e *exam) sendTest(ctx context.Context, to job.Notify) error {
	settings := e.settings
	settings.Notify = to
	return daemon.TestAlert(ctx, daemon.Config{Dirs: e.dirs}, settings, event.Event{Event: "test", Message: "a test from svc doctor"})
}
