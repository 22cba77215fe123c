package systemd

import (
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// Ready tells systemd that the daemon has started. Like Alive and Stopping, it does nothing outside systemd.
func Ready() { notify(daemon.SdNotifyReady) }

// Stopping tells systemd that the daemon is shutting down.
func Stopping() { notify(daemon.SdNotifyStopping) }

// Alive feeds the watchdog. Call it from the loop whose hanging should restart the daemon.
func Alive() { notify(daemon.SdNotifyWatchdog) }

// Heartbeat ticks whenever Alive is due. Without a watchdog it is nil, and so never ready.
func Heartbeat() <-chan time.Time {
	limit, _ := daemon.SdWatchdogEnabled(false)
	return time.Tick(limit / 4)
}

// notify drops errors: systemd acts on a missing message by itself, and the daemon has no better answer.
func notify(state string) { _, _ = daemon.SdNotify(false, state) }
