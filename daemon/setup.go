package daemon

import (
	"fmt"
	"sync"

	"svc/daemon/job"
	"svc/daemon/notify"
	"svc/hint"
	"svc/policy"
)

// setup is the settings and all that follows from them. A reload makes a new one.
type setup struct {
	dirs     job.Dirs
	settings job.Settings
	runner   runner
	jobs     func() map[string]*job.Job

	vetting sync.Mutex
	vetted  map[string]error // by file
}

func newSetup(dirs job.Dirs, settings job.Settings, r runner, jobs func() map[string]*job.Job) *setup {
	return &setup{dirs: dirs, settings: settings, runner: r, jobs: jobs, vetted: map[string]error{}}
}

// route says where the alerts of j go, or with nil those of the daemon itself.
func (c *setup) route(j *job.Job) notify.Route {
	route := notify.Route{Notify: c.settings.Notify, Path: c.settings.JobPath(), Proxy: c.settings.Proxy, Vet: c.vet}
	if j == nil {
		return route
	}
	own := j.Notify
	if own.Command != nil {
		own.Command = nil // unless it can be expanded
		if plan, err := j.Expand(c.dirs, c.settings, job.Instance{}); err == nil {
			own.Command = plan.Notify.Command
		}
	}
	route.Notify = own.Over(c.settings.Notify)
	return route
}

// vet finds the files that some job could rewrite. Any job counts, not only the one that the alert is about.
func (c *setup) vet(files []string) map[string]error {
	c.vetting.Lock()
	defer c.vetting.Unlock()
	var unknown []string
	for _, file := range files {
		if _, known := c.vetted[file]; !known {
			unknown = append(unknown, file)
			c.vetted[file] = nil
		}
	}
	if len(unknown) > 0 {
		for name, j := range c.jobs() {
			c.vetAgainst(name, j, unknown)
		}
	}
	verdicts := map[string]error{}
	for _, file := range files {
		verdicts[file] = c.vetted[file]
	}
	return verdicts
}

func (c *setup) vetAgainst(name string, j *job.Job, files []string) {
	var p *policy.Policy
	if j != nil {
		_, p, _ = c.runner.Resolve(j)
	}
	for _, file := range files {
		// A job that has no policy does not run.
		if p != nil && p.CouldRewrite(file) {
			c.vetted[file] = hint.With(fmt.Errorf("job %s could rewrite %s, which would run outside the fence", name, file),
				"move it out of what that job may write")
		}
	}
}
