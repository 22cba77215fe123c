// Package run takes one run of a job through its steps, for the daemon and for `svc run`, `exec` and `check` alike.
// Runner.perform lists the steps, and Runner.tearDown undoes them.
package run

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"svc/internal/fence"
	"svc/internal/fence/tripwire"
	"svc/internal/hint"
	"svc/internal/job"
	"svc/internal/network/proxy"
	"svc/internal/run/expect"
	"svc/internal/run/outside"
	"svc/internal/run/stdio"
	"svc/internal/secret"
	"svc/internal/state/event"
	"svc/internal/state/output"
	"svc/internal/state/store"
	"svc/internal/state/writers"
	"svc/internal/undo"
	"svc/internal/watch"
	"svc/policy"
)

// The causes with which a caller cancels a run's context.
var (
	ErrStopped     = errors.New("stopped by the user")
	ErrInterrupted = errors.New("svc was shut down")
)

// Runner is what all runs of one svc process share.
type Runner struct {
	Dirs     job.Dirs
	Settings job.Settings
	Store    *store.Store
	Events   *event.Log
	Watch    *watch.Hub

	guard *outside.Guard
}

// NewRunner returns a Runner. The caller closes hub.
func NewRunner(dirs job.Dirs, settings job.Settings, records *store.Store, events *event.Log, hub *watch.Hub) *Runner {
	guard := outside.NewGuard(dirs, settings)
	return &Runner{Dirs: dirs, Settings: settings, Store: records, Events: events, Watch: hub, guard: guard}
}

// Request asks for one run. Overlap, groups, quarantine and retries are the caller's business.
type Request struct {
	Job      *job.Job
	Trigger  string
	Due      time.Time
	AfterDir string
	Trace    bool
	// Continue is the ID of a finished run of a job with clone = true. This run then works on that one's work, at the
	// same path, as its follow-up.
	Continue string
	// Resumes is the preset of the agent whose session the command resumes, or "". See Runner.Resume.
	Resumes string

	// The job never gets these themselves, since a descriptor writes through any fence. Any may be nil.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Redirected     []string // the files behind them, if those are in another process

	Started func(store.Run)   // called once the run is on record
	Running func()            // called once all is ready, as the command starts
	Alert   func(event.Event) // called for an escape and for a held request
	// Shutdown, once closed, cuts stop_grace to ShutdownGrace. It may be nil.
	Shutdown <-chan struct{}
	// Touched is given undo.Touched of the run, on a system that journals its changes.
	Touched func(func(path string) bool)
	// Transcript, if not nil, collects what the system says about the run's fence.
	Transcript *fence.Transcript
}

// run is a run's record, and what its steps report to.
type run struct {
	Request
	record   store.Run
	claim    *store.Claim
	log      *runLog
	denials  *denialLog
	escapes  *escapeLog
	executor *executor
	spending *spending
}

// Run runs a job and records it. An error means that it could not be recorded; if that was at the start,
// nothing ran. Every other fault is the run's outcome.
func (r *Runner) Run(ctx context.Context, req Request) (store.Run, error) {
	name := req.Job.Name
	claim, err := r.Store.ClaimRun(name)
	if err != nil {
		return store.Run{Job: name}, err
	}
	defer claim.Release()
	now := time.Now()
	record := store.Run{
		ID: r.Store.NewRunID(name, now), Job: name, Trigger: req.Trigger, Due: req.Due, Started: now,
		Digest: req.Job.Digest, Undo: undo.None,
	}
	if err := r.Store.Begin(&record); err != nil {
		return record, err
	}
	if req.Started != nil {
		req.Started(record)
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	log := &runLog{events: r.Events, job: name, id: record.ID, alert: req.Alert}
	escapes := &escapeLog{log: log, records: r.Store, stop: stop}
	run := &run{
		Request: req, record: record, claim: claim, log: log, escapes: escapes,
		denials:  &denialLog{log: log, counts: event.NewDenials(r.Events, name, record.ID), trace: req.Trace},
		executor: &executor{job: req.Job, shutdown: req.Shutdown, escapes: escapes},
		spending: r.newSpending(req.Job, log, stop),
	}

	var pruning sync.WaitGroup
	prune := func() { log.warn("cleanup_failed", r.Store.Prune(name, r.Settings.KeepRuns)) }
	maySkip := len(req.Job.SkipCodes) > 0
	if !maySkip { // the run is sure to count, so room for it can be made meanwhile
		pruning.Go(prune)
	}
	var open resources
	result := r.perform(ctx, run, &open)
	result = r.tearDown(ctx, run, &open, result)
	err = r.finish(ctx, run, result)
	pruning.Wait()
	if maySkip {
		prune()
	}
	return run.record, err
}

// resources are what perform has set up so far. Those that it did not get to are nil.
type resources struct {
	instance *instance // with its temporary folder
	clone    *heldClone
	output   *output.Log
	setup    *setup // set once the job may change files
	sweep    *pendingSweep
	sandbox  *sandbox
	tripwire *tripwire.Tripwire
	proxy    *proxy.Proxy
	streams  *stdio.Streams
}

// perform takes the steps of a run. It returns nil if the job's work was done, and otherwise an error that finish turns
// into an outcome. It closes nothing: all that it opens goes into open, for tearDown.
func (r *Runner) perform(ctx context.Context, run *run, open *resources) error {
	log, record := run.log, &run.record
	if err := log.write(event.Event{Event: event.RunStarted, Trigger: run.Trigger}); err != nil {
		return err
	}

	// Make the run's folders.
	inst, err := r.newInstance(run.Job, record.ID, run.AfterDir, r.Store.RunDir(record.Job, record.ID))
	if err != nil {
		return err
	}
	open.instance = inst
	if run.Job.Clone {
		if open.clone, err = r.provideClone(ctx, run, inst); err != nil {
			return err
		}
	}

	// Resolve the policy, and give the job its presets' files and its secrets.
	s, err := inst.prepare(log.warn)
	if err != nil {
		return err
	}
	if resumed, ok := s.plan.Agent(run.Resumes); ok {
		s.plan.Harmless = append(s.plan.Harmless, resumed.Harmless...)
	}
	record.Dir, record.Weakened = s.policy.Dir, len(s.policy.Weakened()) > 0
	record.Fence = string(s.policy.Kind())
	if err := requireDrives(r.Store, s); err != nil {
		return err
	}
	secrets, err := s.provision(ctx)
	if err != nil {
		return err
	}
	log.mask = secret.NewMasker(secrets)
	run.spending.closeWaysAround(s)

	// Put on record what the job can write, before it can.
	if err := writers.LedgerIn(r.Dirs.State).Record(writers.GrantsOf(record.Job, s.policy)); err != nil {
		return err
	}
	if err := run.claim.AddPaths(s.policy.WriteRoots()); err != nil {
		return err
	}
	open.setup = s
	open.sweep = noteUnswept(s, log)

	// Build the fence, prove it and watch it.
	deny := run.denials.reporter(s)
	fenceSays := withPortHints(deny, s, log, run.Stderr)
	if open.sandbox, err = buildSandbox(s, run.Transcript, shouldTrace(r.Store, run.Request), fenceSays); err != nil {
		return err
	}
	if record.Proof, err = open.sandbox.prove(log.warn); err != nil {
		return err
	}
	if open.tripwire, err = armTripwire(r.Watch, s, open.sandbox, run.Request, run.escapes.report); err != nil {
		return err
	}
	open.tripwire.Start()
	run.escapes.watched = true

	// Connect the job to the network and to undo, and run it.
	open.proxy, err = serveNetwork(s, open.sandbox.Sockets(), secrets, &run.spending.account, deny, log)
	if err != nil {
		return err
	}
	if err := takeSnapshot(ctx, s, log); err != nil {
		return err
	}
	if err := writeFenceFile(s); err != nil {
		return err
	}
	expected := expect.Files{Plan: s.plan, Policy: s.policy, Outside: s.outside, Dirs: r.Dirs, Started: record.Started}
	return runCommand(ctx, run, s, open, &expected)
}

// tearDown releases what perform opened, and returns its result as amended by any failure to. The order matters.
func (r *Runner) tearDown(ctx context.Context, run *run, open *resources, result error) error {
	log, started := run.log, run.executor.last
	if open.streams != nil {
		result = judgeLostOutput(&run.record, result, open.streams.Close())
	}
	// The proxy and the tripwire go before the fence: one serves its sockets, and the other probes it.
	result = run.spending.close(ctx, open.proxy, &run.record, result)
	if open.tripwire != nil {
		open.tripwire.Close()
	}
	if open.sandbox != nil {
		result = closeSandbox(run, open.sandbox, result)
	}
	// Only now is no process left to change a file. The sweep renames files, so it comes before the seal.
	if open.sweep != nil {
		if started != nil && open.tripwire != nil {
			sweepGrants(open.tripwire, run.record.Started, run.escapes)
		}
		open.sweep.done()
	}
	if open.setup != nil {
		r.sealChanges(ctx, run, open.setup)
	}
	if open.clone != nil {
		result = r.closeClone(ctx, run, open.clone, result)
	}
	if started != nil {
		for _, tmp := range policy.PrivateTmps {
			log.warn("cleanup_failed", keepLeftovers(started, tmp, run.denials.reporter(started)))
		}
	}
	if open.instance != nil {
		log.warn("cleanup_failed", releaseTemp(open.instance.folder))
	}
	if open.output != nil {
		err := open.output.Close()
		log.warn("output_lost", err)
		// Unless a caller or a file has had the output too, svc's copy was the only one.
		if err != nil && result == nil && !run.Job.Exec && open.setup.plan.Stdout == "" {
			result = verdict{store.Failed, hint.Line(err)}
		}
	}
	return result
}

// finish puts the run's end on record.
func (r *Runner) finish(ctx context.Context, run *run, result error) error {
	log, record := run.log, &run.record
	if escaped := run.escapes.first.Load(); escaped != nil {
		result = *escaped
	}
	noteOutcome(ctx, record, noteStoppedCheckout(r.Store, run, result), log.mask)
	log.warn("log_failed", run.denials.counts.Close())
	if started := run.executor.last; started != nil {
		if run.escapes.watched {
			record.Suspects = new(int(run.escapes.suspects.Load()))
		}
		log.warn("state_failed", run.denials.record(r.Store, record, started, run.escapes.watched))
	}
	err := r.Store.Finish(record)
	finished := event.Event{
		Event: event.RunFinished, Trigger: run.Trigger,
		Outcome: string(record.Outcome), ExitCode: record.ExitCode, Reason: record.Reason,
	}
	if record.Outcome.NeedsAttention() {
		finished.Level = event.Warn
	}
	log.note(finished)
	return err
}
