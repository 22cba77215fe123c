package run

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"svc/daemon/disk"
	"svc/daemon/event"
	"svc/daemon/job"
	"svc/daemon/store"
	"svc/daemon/watch"
)

// selfTestJob uses each kind of rule, one of them through a symlink.
const selfTestJob = `
command = "echo ok > proof.txt && ! echo no 2>/dev/null > kept/file && ! cat closed 2>/dev/null"
dir = "~/work"
timeout = "1m"

[fence]
readonly = ["~/link"]
deny = ["closed"]

[expect]
files = ["proof.txt"]
`

// SelfTest runs a built-in job in a scratch folder, and returns its proof. An error says what does not hold.
func SelfTest(ctx context.Context) ([]store.Check, error) {
	home, err := os.MkdirTemp("", "svc-self-test-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = disk.RemoveTree(home) }()
	in := func(name string) string { return filepath.Join(home, name) }
	h := Host{
		Dirs:     job.Dirs{Home: home, Config: in("config"), State: in("state"), Data: in("data")},
		Settings: job.DefaultSettings(), Events: event.Open(in("state")), Watch: watch.NewHub(),
	}
	defer func() { _ = h.Watch.Close() }()
	h.Settings.Path = "/usr/bin:/bin"
	j, parseErr := job.Parse(h.Dirs, "self-test", []byte(selfTestJob))
	h.Store, err = store.Open(h.Dirs.State)
	if err := errors.Join(err, parseErr, os.MkdirAll(in("work/kept"), 0o700), os.Symlink("work/kept", in("link")),
		os.WriteFile(in("work/closed"), []byte("closed\n"), 0o600)); err != nil {
		return nil, err
	}
	record, err := h.Run(ctx, Request{Job: j, Trigger: store.TriggerExec})
	if err == nil && record.Outcome != store.OK {
		err = errors.New(record.Reason)
	}
	return record.Proof, err
}
