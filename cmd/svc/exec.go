package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"svc/internal/command/allow"
	"svc/internal/command/manage"
	"svc/internal/denial"
	"svc/internal/job"
	"svc/internal/launch"
	"svc/internal/run"
	"svc/internal/state/event"
	"svc/internal/state/spent"
	"svc/internal/state/store"
	"svc/internal/term"
)

// The exit codes of exec that are not the command's own.
const (
	exitTimeout = 124
	exitRefused = 125
	exitStopped = 130
)

const maxDenialsShown = 3

func newExecCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARG...]",
		Short: "Run one command in the fence, in the current folder",
		Long: `Runs one command in the same fence as a job, with no daemon. It can write the
current folder, and reach no network unless you grant hosts. On a terminal it is
interactive.

If stdin is a file, svc consumes only as much as the command reads. If it is a
pipe, svc reads ahead, so add </dev/null inside a "... | while read" loop.

Its state and history are kept per folder under the name ".", as in
"svc diff ." and "svc allow .".

The exit code is the command's own, with these exceptions: 124 if a timeout or a
budget ended the run, 125 if it was refused or escaped, and 126 or 127 if the
command could not be run or found.`,
		Example: `  svc exec -- make test
  svc exec --preset npm --write ~/dist -- npm run build
  svc exec --readonly . --trace -- ./report.sh`,
	}
	flags := addJobFlags(a, cmd)
	trace := cmd.Flags().Bool("trace", false, "also log refused reads")
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		record, err := execCommand(a, flags, args, *trace)
		if _, chosen := errors.AsType[exitError](err); chosen {
			return err
		} else if err != nil {
			return exitWith(exitRefused, err)
		}
		printAftermath(a, &record)
		return execResult(&record)
	}
	return cmd
}

func execCommand(a *app, flags *jobFlags, argv []string, trace bool) (store.Run, error) {
	j, err := flags.execJob(argv)
	if err != nil {
		return store.Run{}, err
	}
	runner, err := a.runner()
	if err != nil {
		return store.Run{}, err
	}
	defer func() { _ = runner.Watch.Close() }()
	if err := (manage.Job{Name: j.Name, Records: runner.Store}).CheckQuarantine(); err != nil {
		return store.Run{}, err
	}
	return runForCaller(a, runner, run.Request{Job: j, Trigger: store.TriggerExec, Trace: trace})
}

// runForCaller performs a run on this process's own input and output.
func runForCaller(a *app, runner *run.Runner, request run.Request) (store.Run, error) {
	request.Stdin, request.Stdout, request.Stderr = os.Stdin, a.Stdout, a.Stderr
	request.Alert = func(e event.Event) {
		if e.Event != event.Escape { // the result tells of that
			a.Notef("svc: %s; %s\r", term.Printable(e.Message), term.Printable(e.Hint))
		}
	}
	return launch.RunStoppably(untilStopped(), runner, request)
}

// printAftermath says what the caller of a run could not learn from its output.
func printAftermath(a *app, record *store.Run) {
	warnOfUnproved(a.Printer, record)
	printDenials(a, record)
	printStoppedCheckout(a, record)
	printPartialUndo(a.Printer, record)
	noteWork(a, record)
}

// printDenials says that it was svc behind a "Permission denied", which programs rarely make clear.
func printDenials(a *app, record *store.Run) {
	records, err := a.records()
	if len(record.Denials) == 0 || err != nil {
		return
	}
	state, _ := records.JobState(record.Job) // without it, svc escapes still has them
	pending := slices.DeleteFunc(slices.Clone(record.Denials), func(d denial.Denial) bool {
		return !allow.Contains(state.NewDenials, d)
	})
	for _, d := range record.Denials {
		if d.Harmless {
			a.Notef("svc: harmless: %s", a.describeDenial(d))
		}
	}
	for _, d := range pending[:min(len(pending), maxDenialsShown)] {
		a.Notef("svc: denied %s", a.describeDenial(d))
	}
	if more := len(pending) - maxDenialsShown; more > 0 {
		a.Notef("svc: and %d more: svc escapes --job %s", more, job.DisplayName(record.Job))
	}
	var advised []string
	for _, d := range record.Denials {
		// svc run has shown its reason, which may end in one.
		isShown := record.Trigger != store.TriggerExec && strings.HasSuffix(record.Reason, d.Advice)
		if d.Advice != "" && !isShown && !slices.Contains(advised, d.Advice) {
			advised = append(advised, d.Advice)
			a.Notef("hint: %s", term.Printable(d.Advice))
		}
	}
	if len(pending) > 0 {
		printAllowHint(a, record.Job)
	}
}

func execResult(record *store.Run) error {
	cause := fmt.Errorf("%s: %s", record.Outcome, record.Reason)
	code := 0
	if record.ExitCode != nil && record.ReasonCode != run.AgentHung {
		code = *record.ExitCode
	}
	switch record.Outcome {
	case store.Timeout:
		return exitWith(exitTimeout, cause)
	case store.Escaped, store.Interrupted:
		return exitWith(exitRefused, cause)
	case store.Refused:
		if code != run.ExitNotExecutable && code != run.ExitNotFound {
			code = exitRefused
		}
		return exitWith(code, cause)
	case store.Stopped:
		if record.ReasonCode == spent.OverBudget { // like a timeout, it is a limit of svc's
			return exitWith(exitTimeout, cause)
		}
		if code == 0 {
			code = exitStopped
		}
	case store.Failed, store.Unmet:
		// A command that fails has said why. These causes only svc knows.
		if code == 0 || record.OutputLost {
			return exitWith(cmp.Or(code, exitFailure), cause)
		}
	case store.OK, store.Skipped:
	}
	return exitWith(code, nil)
}

func (a *app) describeDenial(d denial.Denial) string {
	attempt := string(d.Op)
	if d.Target() != "" {
		attempt += " " + a.shortPath(d.Target())
	}
	return attempt + " (" + a.shortText(d.Rule) + ")"
}
