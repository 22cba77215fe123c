package gate

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// restart is the kernel's ERESTARTSYS: run the signal's handler, then restart the call or fail it with EINTR.
const restart = unix.Errno(512)

const (
	firstRetry = 200 * time.Microsecond
	lastRetry  = 20 * time.Millisecond
)

// parking holds the calls that would block, such as the open of a FIFO with no reader. They are tried afresh
// at growing intervals, between the other calls.
type parking struct {
	calls    []call
	interval time.Duration
	due      time.Time
}

func (p *parking) add(c call) {
	p.calls = append(p.calls, c)
	p.interval, p.due = firstRetry, time.Time{}
}

// tendParked retries what is due, and reports whether the gate may now wait for a new call.
func (g *Gate) tendParked() bool {
	p := &g.parked
	if len(p.calls) == 0 {
		return true
	}
	if !time.Now().Before(p.due) {
		for i := 0; i < len(p.calls); i++ {
			if g.retry(&p.calls[i]) {
				p.calls, i = slices.Delete(p.calls, i, i+1), i-1
			}
		}
		p.due, p.interval = time.Now().Add(p.interval), min(2*p.interval, lastRetry)
	}
	timeout := unix.NsecToTimespec(max(time.Until(p.due), 0).Nanoseconds())
	n, _ := unix.Ppoll([]unix.PollFd{{Fd: int32(g.listener), Events: unix.POLLIN}}, &timeout, nil)
	return n > 0
}

func (g *Gate) retry(c *call) (done bool) {
	switch {
	case !g.listener.isWaiting(c):
		g.finish(c, errAnswered)
	case g.attempt(c):
	case g.hasSignal(c):
		g.finish(c, restart)
	default:
		return false
	}
	return true
}

// hasSignal reports whether a signal waits for the caller, who is deaf to it until answered.
// One for the whole process goes to its first thread.
func (g *Gate) hasSignal(c *call) bool {
	s := g.status(c)
	pending := s.number("SigPnd", 16)
	if s.number("Tgid", 10) == uint64(c.tid) {
		pending |= s.number("ShdPnd", 16)
	}
	return pending&^s.number("SigBlk", 16) != 0
}
