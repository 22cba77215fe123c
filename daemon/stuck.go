package daemon

import (
	"fmt"
	"time"

	"svc/hint"
)

// A run can block in the system where no signal reaches it: on a macOS privacy prompt, or a dead mount.
// It must keep neither other jobs from running nor the daemon from ending.
const (
	problemStuck = "stuck-"
	// stuckAfter is the time allowed beyond a job's own limits, for svc's work before and after it.
	stuckAfter = 5 * time.Minute
	endMargin  = 5 * time.Second
)

func (s *supervisor) stuck(r *request) bool {
	return r.job.Timeout > 0 && s.awake.Sub(r.since)-stuckAfter-r.job.StopGrace > r.job.Timeout
}

func (s *supervisor) noticeStuck() {
	for r := range s.live {
		if !s.stuck(r) {
			continue
		}
		name := r.entry.name
		err := hint.With(fmt.Errorf("the run of %s is stuck long past its timeout", name),
			"look for an unanswered privacy prompt, or a disk that does not respond")
		if s.noteProblem(problemStuck+name, name, err) {
			s.alert("problem", name+" is stuck", err)
		}
	}
}

// patienceAtEnd is how long the live runs may take to end. The next daemon records those that have not.
func (s *supervisor) patienceAtEnd() (longest time.Duration) {
	for r := range s.live {
		longest = max(longest, r.job.StopGrace)
	}
	return longest + endMargin
}
