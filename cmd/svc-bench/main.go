// Command svc-bench times svc, with its defaults, beside whichever peers are installed, and prints ratios.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"svc/internal/fsx"
	"svc/internal/hint"
)

const usage = `Usage: svc-bench [flags] [CASE or GROUP...]

Times svc beside the peers found on PATH (bwrap, codex, srt, pueue, supervisord). Contenders take turns
within each round, and each ratio is svc's median over the other's. With no name, every case runs.

Flags:
`

type options struct {
	svc, faulty, dir string
	rounds           int
	small, json      bool
	noNamespaces     bool
	without          []string
}

type benchCase struct {
	group, name, about string
	run                func(*lab) error
}

func cases() []benchCase {
	return []benchCase{
		{"session", "claude", "a whole session of Claude Code", benchSession(claudeCode())},
		{"session", "codex", "a whole session of Codex", benchSession(codexCLI())},
		{"launch", "true", "svc exec -- true, in an empty and in a large workspace", benchLaunch},
		{"launch", "startup", "the binary's size, and svc version", benchStartup},
		{"read", "grep", "grep over the Go source tree", benchGrep},
		{"read", "git-status", "git status in a large repository", benchGitStatus},
		{"read", "traced", "git status in a traced run, as a job's first is", benchTraced},
		{"read", "deny", `grep with deny = [".env"]`, benchDeny},
		{"read", "build", "a cold go build", benchBuild},
		{"write", "untar", "unpacking the Go source tree, also without undo and without synchronous wake-up",
			benchUntar},
		{"write", "rm", "rm -rf of it, likewise", benchRemove},
		{"write", "parallel", "four writers at once", benchParallel},
		{"write", "links", "renames and chmods of hard-linked files among 100,000", benchHardLinks},
		{"write", "clone", "git clone", benchClone},
		{"write", "npm", "npm install from a warm cache", benchNpm},
		{"write", "eintr", "how often a signal makes a call fail", benchInterrupts},
		{"write", "forks", "a shell that starts 1,000 programs, and is traced meanwhile", benchForks},
		{"work", "keep", "a clone's start, its run and svc keep, with 2,000 and 20,000 files", benchWork},
		{"proxy", "download", "1 GiB through the proxy", benchDownload},
		{"proxy", "opened", "the same over TLS that the proxy opens, also with a secret to mask", benchOpened},
		{"proxy", "connections", "500 short connections through the proxy", benchConnections},
		{"daemon", "idle", "status, memory and CPU of a daemon with 1,000 jobs", benchIdle},
		{"daemon", "slots", "how late jobs start, among 1,000", benchSlots},
		{"live", "escapes", "from a write to its line in svc escapes -f", benchEscapes},
		{"live", "memory", "memory that the sandbox adds to a live run", benchRunMemory},
		{"wide", "jobs", "commands with 100 and 1,000 jobs", scaled(100, "jobs", wideJobs)},
		{"wide", "history", "commands after 100 and 1,000 runs", scaled(100, "runs", wideHistory)},
		{"wide", "events", "commands with 4,000 and 40,000 events", scaled(4000, "events", wideEvents)},
		{"wide", "output", "runs that print 4 and 40 MB", scaled(4000, "kB of output", wideOutput)},
		{"wide", "rules", "fences of 20 and 200 paths, with five times as many hosts", scaled(20, "paths", wideRules)},
		{"wide", "changes", "runs that change 500 and 5,000 files", scaled(500, "changed files", wideChanges)},
		{"wide", "crowd", "10 and 100 runs at once", scaled(10, "runs at once", wideCrowd)},
		{"wide", "cost", "svc cost after a year of 24 and 240 jobs", scaled(24, "jobs that spend", wideCost)},
		{"wide", "review", "svc review with 200 and 2,000 runs", scaled(200, "runs to review", wideReview)},
		{"wide", "import", "crontabs of 50 and 500 lines", scaled(50, "crontab lines", wideImport)},
	}
}

func main() {
	var o options
	pflag.StringVar(&o.svc, "svc", "svc", "the `binary` to time")
	pflag.StringVar(&o.faulty, "svc-faulty", "",
		"a `binary` built with -tags faults, to time the gate as kernels before 6.6 run it")
	// No temporary folder: it may be in memory, and sandboxes and agents treat it specially.
	pflag.StringVar(&o.dir, "dir", os.Getenv("HOME"), "the `folder` to work under")
	pflag.IntVar(&o.rounds, "rounds", 0, "rounds per comparison (default: each case's own)")
	pflag.StringSliceVar(&o.without, "without", nil, "leave these `contenders` out")
	pflag.BoolVar(&o.small, "small", false, "tiny inputs and one round: checks the cases, measures nothing")
	pflag.BoolVar(&o.noNamespaces, "no-namespaces", false, "time the fence that svc builds without user namespaces")
	pflag.BoolVar(&o.json, "json", false, "print one JSON object per comparison")
	list := pflag.Bool("list", false, "list the cases")
	pflag.Usage = func() { fmt.Fprint(os.Stderr, usage+pflag.CommandLine.FlagUsages()) }
	pflag.Parse()

	chosen, err := choose(pflag.Args())
	if err == nil && *list {
		for _, c := range chosen {
			fmt.Printf("%-7s %-12s %s\n", c.group, c.name, c.about)
		}
	} else if err == nil {
		err = run(o, chosen)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "svc-bench:", hint.Line(err))
		os.Exit(1)
	}
}

func choose(names []string) ([]benchCase, error) {
	for _, name := range names {
		if !slices.ContainsFunc(cases(), func(c benchCase) bool { return c.name == name || c.group == name }) {
			return nil, hint.With(fmt.Errorf("there is no case or group %q", name), "--list names them")
		}
	}
	return slices.DeleteFunc(cases(), func(c benchCase) bool {
		return len(names) > 0 && !slices.Contains(names, c.name) && !slices.Contains(names, c.group)
	}), nil
}

func run(o options, chosen []benchCase) error {
	if os.Geteuid() == 0 {
		return hint.With(errors.New("cannot measure as root, for whom sandboxes take other paths"),
			"run it as an ordinary user")
	}
	if err := errors.Join(locate(&o.svc), locate(&o.faulty)); err != nil {
		return hint.With(err, "build it with CGO_ENABLED=0 go build ./cmd/svc, and pass --svc ./svc")
	}
	if err := useNativeCodex(); err != nil && !slices.Contains(o.without, codex) {
		return err
	}
	root, err := os.MkdirTemp(o.dir, "svc-bench")
	if err != nil {
		return err
	}
	defer func() { _ = fsx.RemoveTree(root) }()
	if err := resolve(&root); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	start, shared := time.Now(), newLab(ctx, o, root)
	shared.describeMachine()
	var failed []string
	for _, c := range chosen {
		if err := shared.runCase(c); ctx.Err() != nil {
			return errors.New("interrupted")
		} else if skipped, ok := errors.AsType[skip](err); ok {
			fmt.Fprintf(os.Stderr, "%s: skipped, as it needs %s\n\n", c.name, string(skipped))
		} else if err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n\n", c.name, err)
			failed = append(failed, c.name)
		}
	}
	fmt.Fprintln(os.Stderr, "took", time.Since(start).Round(time.Second))
	if len(failed) > 0 {
		return fmt.Errorf("cannot measure %s", strings.Join(failed, ", "))
	}
	return nil
}

func locate(program *string) (err error) {
	if *program == "" {
		return nil
	}
	if *program, err = exec.LookPath(*program); err != nil {
		return err
	}
	return resolve(program)
}

func resolve(path *string) (err error) {
	if *path, err = filepath.Abs(*path); err == nil {
		*path, err = filepath.EvalSymlinks(*path)
	}
	return err
}

func (l *lab) describeMachine() {
	h := l.newHome()
	kernel, _ := h.output("uname", "-sr")
	fmt.Fprintf(os.Stderr, "%s, %s, %d cores\n", strings.TrimSpace(kernel), runtime.GOARCH, runtime.NumCPU())
	for _, program := range []string{l.svc, "bwrap", "codex", "srt", "pueue", "supervisord"} {
		version := "left out, or not installed"
		if l.has(program) {
			version, _ = h.output(program, "--version")
		}
		fmt.Fprintf(os.Stderr, "  %-12s %s\n", filepath.Base(program), strings.TrimSpace(version))
	}
	fmt.Fprintln(os.Stderr)
}
