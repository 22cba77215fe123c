package run

import (
	"slices"
	"sync"

	"svc/daemon/job"
	"svc/policy"
)

// grantIndex knows which job is granted which folder. A Host reads it at first need; a reload makes a new Host.
type grantIndex struct {
	once   sync.Once
	grants []writeGrant
}

type writeGrant struct {
	job  *job.Job
	root string // resolved, and in one letter case
}

// grantees returns the jobs whose dir or write paths hold a resolved path, whatever their other rules say of it.
func (h *Host) grantees(path string) (jobs []*job.Job) {
	h.index.once.Do(func() { h.index.grants = h.readGrants() })
	path = policy.Fold(path)
	for _, g := range h.index.grants {
		if policy.Within(path, g.root) {
			jobs = append(jobs, g.job)
		}
	}
	return slices.Compact(jobs)
}

func (h *Host) readGrants() (grants []writeGrant) {
	entries, _ := job.LoadAll(h.Dirs) // a job that does not load does not run
	for _, e := range entries {
		if e.Err != nil {
			continue
		}
		plan, err := e.Job.Expand(h.Dirs, h.Settings, job.Instance{})
		if err != nil {
			continue
		}
		var roots []string
		if !e.Job.Clone && e.Job.Dir != "" {
			roots = append(roots, plan.Origin)
		}
		for _, layer := range plan.Layers {
			roots = append(roots, layer.Write...)
		}
		for _, root := range roots {
			if resolved, _, err := policy.RealPath(root); err == nil {
				grants = append(grants, writeGrant{e.Job, policy.Fold(resolved)})
			}
		}
	}
	return grants
}

// isJobData reports whether a resolved path lies in the jobs' own folders, those of svc exec among them.
func (h *Host) isJobData(path string) bool {
	data, _, err := policy.RealPath(h.Dirs.Data)
	return err == nil && policy.Within(policy.Fold(path), policy.Fold(data))
}

// rewriter names a job that could change what an absolute path leads to, or returns "".
func (h *Host) rewriter(path string) string {
	resolved, links, _ := policy.RealPath(path) // a loop still has its links
	steps := []string{resolved}
	for _, link := range links {
		steps = append(steps, link.Path)
	}
	for _, step := range steps {
		if h.isJobData(step) {
			return "a job"
		}
		for _, j := range h.grantees(step) {
			// A job can spoil its own fence after it has done the damage.
			if _, p, err := h.Resolve(j); err != nil || p.CouldRewrite(path) {
				return "the job " + j.Name
			}
		}
	}
	return ""
}
