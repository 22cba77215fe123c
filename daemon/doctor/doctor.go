// Package doctor tries each thing that svc depends on, and gives the fix for what fails.
package doctor

import (
	"context"
	"fmt"

	"svc/daemon/job"
	"svc/hint"
)

// State is how a check went.
type State string

// The states.
const (
	OK   State = "ok"
	Warn State = "warn" // svc works, with a gap
	Fail State = "fail"
)

// Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"` // false only for Fail
	State  State  `json:"state"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

type check struct {
	name string
	try  func(context.Context) Finding
}

// exam is what the checks share.
type exam struct {
	dirs     job.Dirs
	settings job.Settings
	// plans are those of the valid jobs, by name, once checkJobs has run.
	plans map[string]*job.Plan
}

// Run reports each finding as soon as it is made.
func Run(ctx context.Context, dirs job.Dirs, report func(Finding)) {
	e := &exam{dirs: dirs, plans: map[string]*job.Plan{}}
	checks := append(kernelChecks(),
		check{"fence", checkFence},
		check{"tripwire", checkWatching},
		check{"folders", e.checkFolders},
		check{"settings", e.checkSettings},
		check{"jobs", e.checkJobs},
		check{"path", e.checkPath},
		check{"command", checkCommand},
		check{"service", e.checkService},
		e.sessionCheck(),
		check{"notifications", e.checkNotifications},
	)
	for _, c := range checks {
		finding := c.try(ctx)
		finding.Check, finding.OK = c.name, finding.State != Fail
		report(finding)
	}
}

func pass(format string, args ...any) Finding {
	return Finding{State: OK, Detail: fmt.Sprintf(format, args...)}
}

func warn(detail, fix string) Finding { return Finding{State: Warn, Detail: detail, Fix: fix} }
func fail(detail, fix string) Finding { return Finding{State: Fail, Detail: detail, Fix: fix} }
func failWith(err error) Finding      { return fail(err.Error(), hint.Of(err)) }
