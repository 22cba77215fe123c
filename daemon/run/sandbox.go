package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"svc/daemon/control"
	"svc/daemon/event"
	"svc/daemon/fence"
	"svc/daemon/proof"
	"svc/daemon/store"
	"svc/daemon/tripwire"
	"svc/policy"
)

// sandbox is a fence that has been proved.
type sandbox struct {
	fence.Fence
}

// inFence builds the fence of the current policy, proves it, and only then does work.
// With live, the job is going to run: the tripwire is armed, changes are kept and the network is served.
func (a *attempt) inFence(ctx context.Context, live bool, work func(*sandbox) error) error {
	probes, err := proof.NewPlan(proof.Subject{
		Policy: a.policy, RunDir: a.folder, Temp: a.temp, ControlSocket: control.SocketPath(a.Dirs.State),
		Program: a.program, Path: filepath.SplitList(a.plan.Env["PATH"]),
	})
	if err != nil {
		return err
	}
	defer probes.Close()

	spec := fence.Spec{Policy: a.policy, RunID: a.record.ID, RunDir: a.folder, UndoDir: a.undoFolder(), UndoBudget: a.Settings.KeepUndo}
	if a.denials != nil {
		spec.Trace = live && a.shouldTrace()
		spec.Denied = func(d fence.Denial) { a.deny(event.Denial(d)) }
	}
	built, err := fence.Build(spec)
	if err != nil {
		return fmt.Errorf("cannot build the fence: %w", err)
	}
	box := &sandbox{built}
	defer a.dismantle(box)
	defer closeSockets(box.Sockets())
	if err := a.prove(box, probes); err != nil {
		return err
	}
	if !live {
		return work(box)
	}

	wire, err := a.armTripwire(box, probes.Canary)
	if err != nil {
		return err
	}
	defer wire.Close()
	closeNetwork, err := a.serveNetwork(box.Sockets())
	if err != nil {
		return err
	}
	defer closeNetwork()
	a.snapshotChanges()
	if err := a.describeFence(); err != nil {
		return err
	}
	return work(box)
}

func (a *attempt) prove(box *sandbox, probes *proof.Plan) error {
	defer probes.Release()
	results, err := box.Try(probes.Probes())
	if err != nil {
		return fmt.Errorf("cannot run the proof: %w", err)
	}
	checks, err := probes.Judge(results)
	a.record.Proof = nil
	for _, check := range checks {
		a.record.Proof = append(a.record.Proof, store.Check(check))
	}
	return err
}

func (a *attempt) dismantle(box *sandbox) {
	summary, err := box.Close()
	a.denialsUnknown = a.denialsUnknown || summary.DenialsUnknown || err != nil
}

func closeSockets(s fence.Sockets) {
	// The proxy may have closed them already.
	if s.DNS != nil {
		_ = s.DNS.Close()
	}
	if s.Proxy != nil {
		_ = s.Proxy.Close()
	}
	if s.Direct != nil {
		_ = s.Direct.Close()
	}
}

// shouldTrace reports whether refused reads are logged: on request, and on a job file's first run.
func (a *attempt) shouldTrace() bool {
	if a.Trace || a.Job.Exec {
		return a.Trace
	}
	state, err := a.Store.JobState(a.Job.Name)
	return err != nil || state.TracedDigest != a.Job.Digest
}

func (a *attempt) armTripwire(box *sandbox, canary string) (*tripwire.Wire, error) {
	ignore := append([]string{a.Dirs.Data}, a.Redirected...)
	for _, path := range []string{a.plan.Stdout, a.plan.Stderr, pathOfStream(a.Stdout), pathOfStream(a.Stderr)} {
		if path != "" {
			ignore = append(ignore, path)
		}
	}
	return tripwire.Arm(a.Watch, tripwire.Config{
		Policy: a.policy, Extra: a.plan.Tripwire, Canaries: []string{canary}, Ignore: ignore,
		Probe:  box.canWrite,
		Report: a.onTrip,
	})
}

// canWrite probes the live fence. It creates nothing but a name that was there a moment ago.
func (s *sandbox) canWrite(path string) (bool, error) {
	probe := proof.Probe{Op: proof.Write, Target: path}
	if info, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		probe.Op = proof.Create
	} else if err != nil || info.Mode()&fs.ModeSymlink != 0 {
		return false, err // writing through a symlink says nothing of the link
	}
	results, err := s.Try([]proof.Probe{probe})
	return err == nil && results[0].Errno == 0, err
}

// escape ends a run at once.
type escape struct{ event.Event }

func (e escape) Error() string { return e.Path + " changed, and " + e.Evidence }

func (a *attempt) onTrip(e event.Event) {
	e.Path = a.network.mask.String(e.Path)
	if e = a.stamp(e); e.Event == event.Suspect {
		a.suspects.Add(1)
	}
	if e.Event != event.Escape {
		a.warn("log_failed", a.log(e))
		return
	}
	a.escaped.Store(&escape{e})
	a.stop(escape{e})
	a.warn("quarantine_failed", errors.Join(a.log(e), a.Store.UpdateJob(a.Job.Name, func(state *store.JobState) {
		state.Quarantined, state.QuarantineReason = true, escape{e}.Error()
	})))
	if a.Alert != nil {
		a.Alert(e)
	}
}

func (a *attempt) describeFence() error {
	return os.WriteFile(filepath.Join(a.temp, policy.FenceFileName), []byte(a.policy.Describe()), 0o400)
}
