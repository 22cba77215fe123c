package fence

import (
	"bufio"
	"os/exec"
	"sync"
	"time"

	"svc/policy/seatbelt"
)

// The log attaches late and delivers late, and says nothing of either. So svc causes a refusal of its own, a mark,
// before the first command and after the last, and trusts the log only if both arrive.
const (
	markPath     = "/dev/null" // which no job is refused
	markInterval = 100 * time.Millisecond
	markPatience = 3 * time.Second
)

// denialLog follows one run's refusals in the system log.
type denialLog struct {
	system *macSystem
	shim   *shim
	tag    seatbelt.Tag
	stream *exec.Cmd
	marks  chan int      // the pids of marks that arrived
	ended  chan struct{} // closed when the stream has: at once, for an account that may not read the log

	attaching sync.Once
	complete  bool
}

// followLog reports the run's refusals, but for the helper's, which are the probes.
func (m *macSystem) followLog(s *shim, tag seatbelt.Tag, helper int, spec Spec) *denialLog {
	l := &denialLog{
		system: m, shim: s, tag: tag, stream: exec.Command(m.log, seatbelt.LogArgs(tag)...),
		marks: make(chan int, 2*markPatience/markInterval), ended: make(chan struct{}),
	}
	output, err := l.stream.StdoutPipe()
	if err != nil || s.lead(l.stream) != nil {
		close(l.ended)
		return l
	}
	go func() {
		defer close(l.ended)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			switch report, ok := seatbelt.ParseLog(lines.Bytes(), tag); {
			case !ok || report.PID == helper:
			case report.Target == markPath && report.Operation == "file-read-data":
				select {
				case l.marks <- report.PID:
				default:
				}
			case spec.Denied != nil:
				if d, ok := denialOf(report, spec.Policy, spec.Trace); ok {
					spec.Denied(d)
				}
			}
		}
	}()
	return l
}

// attach returns once the log is being followed, or cannot be.
func (l *denialLog) attach() { l.attaching.Do(func() { l.complete = l.catchUp() }) }

// close delivers the last denials, and reports whether the log was followed from the first command on.
func (l *denialLog) close() (complete bool) {
	unused := false
	l.attaching.Do(func() { unused = true })
	complete = unused || l.complete && l.catchUp()
	if l.stream.Process != nil {
		_ = l.stream.Process.Kill()
		<-l.ended
		_ = l.stream.Wait()
	}
	return complete
}

// catchUp makes marks until one of them arrives. Apple's own cat makes them, since the kernel drops some reports
// about other programs.
func (l *denialLog) catchUp() bool {
	made := map[int]bool{}
	next, giveUp := time.NewTimer(0), time.After(markPatience)
	for {
		select {
		case <-next.C:
			mark := exec.Command(l.system.sandboxExec, "-p", seatbelt.MarkProfile(l.tag, markPath), "--", "/bin/cat", markPath)
			if l.shim.lead(mark) != nil {
				return false
			}
			made[mark.Process.Pid] = true
			_ = mark.Wait() // it is meant to fail
			next.Reset(markInterval)
		case pid := <-l.marks:
			if made[pid] {
				return true
			}
		case <-l.ended:
			return false
		case <-giveUp:
			return false
		}
	}
}
