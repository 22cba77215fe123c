package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"

	"svc/policy"
)

// Config is what a gate works with. Its paths are those of the job's root, which the gate shares.
type Config struct {
	Policy *policy.Policy
	Trace  bool
	Host   int // the machine's real root, which the job cannot reach
	View   View
	// Journal is told of each change to a write grant just before it is made.
	Journal Journal
	// Report is called before the job learns of the refusal, so a job that kills its run cannot hide one.
	Report func(Denial)
	// Prober is the thread that runs the proof; its refusals are not reported.
	Prober int
	// OwnWrites are the scratch folders in which Landlock lets the job open files itself.
	OwnWrites []string
	// DirectPort is the loopback port that takes connections meant for elsewhere, or 0.
	DirectPort int
	// NoSyncWake makes the gate work as on a kernel before 6.6.
	NoSyncWake bool
}

// View shows and hides write grants that come and go during the run, since each is a mount.
type View interface {
	Show(path string) error
	Hide(path string) error
}

// Journal keeps what is needed to undo a change.
type Journal interface {
	Create(path string)
	Link(from, to string)
	Modify(path string)
	Retouch(path string)
	Remove(path string, dir bool) (removed bool)
	Rename(from, to string, exchange bool, do func() error) error
}

// Denial is a refused attempt.
type Denial struct{ Op, Path, Host, Rule, Program string }

// Gate serves one job. Everything in it belongs to the thread that calls Serve.
type Gate struct {
	Config
	listener listener
	calls    callTable
	guards   bool // a grant holds a closed path, so reads are the gate's to perform
	proc     int
	ownFDs   int
	umask    int
	buffer   [unix.PathMax]byte

	recent  recent
	threads threads
	parked  parking
	aliases aliasSurvey
	links   linkIndex
	madeGit map[inode]bool // config files and hooks folders of repositories that this run made
	sockets ownSockets
}

// What a handler may return besides nil and an errno.
var (
	errContinue = errors.New("let the kernel perform the call")
	errAnswered = errors.New("the call has its answer")
	errNotYet   = errors.New("the call would block")
)

// New prepares a gate on the calling thread, which must be locked and hold no capability but CAP_SYS_PTRACE.
func New(config Config, notifications int) (*Gate, error) {
	g := &Gate{
		Config: config, listener: listener(notifications), calls: trappedCalls(), guards: config.Policy.GuardsReads(),
		umask: -1, threads: threads{}, madeGit: map[inode]bool{},
	}
	// The umask and the working folder become this thread's own.
	err := unix.Unshare(unix.CLONE_FS)
	if err == nil {
		g.proc, err = unix.Open("/proc", pathFlags, 0)
	}
	if err == nil {
		g.ownFDs, err = unix.Open("/proc/self/fd", pathFlags, 0)
	}
	if err == nil {
		err = blockSignals()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot prepare the gate: %w", err)
	}
	if !config.NoSyncWake {
		g.listener.wakeOnSameCPU()
	}
	return g, nil
}

// blockSignals keeps signals from interrupting the hand-over of a descriptor, which cannot be restarted.
func blockSignals() error {
	var all unix.Sigset_t
	all.Val[0] = ^all.Val[0]
	return unix.PthreadSigmask(unix.SIG_BLOCK, &all, nil)
}

// Serve answers calls until it fails.
func (g *Gate) Serve() error {
	var c call
	for {
		if !g.tendParked() {
			continue
		}
		switch err := g.listener.receive(&c); err {
		case nil:
			if !g.attempt(&c) {
				g.parked.add(c)
			}
		case unix.ENOENT, unix.EINTR: // the caller was interrupted first
		default:
			return fmt.Errorf("cannot receive the job's calls: %w", err)
		}
	}
}

// attempt serves a call and reports whether it is done with.
func (g *Gate) attempt(c *call) bool {
	g.recent.now = time.Now()
	err := g.calls[c.number].serve(g, c)
	if err == errNotYet {
		return false
	}
	g.finish(c, err)
	return true
}

func (g *Gate) finish(c *call, err error) {
	if c.held > 0 {
		closeFD(c.held)
	}
	if err != errAnswered {
		g.listener.answer(c, err)
	}
}

// permit returns the verdict on changing an entry, and an error if that is a refusal.
func (g *Gate) permit(c *call, op string, at *place, kind fs.FileMode) (policy.Verdict, error) {
	v := g.decide(at.path, kind)
	if v.Access != policy.Write || v.Key == policy.KeyDevice {
		return v, g.refuse(c, op, at.path, v)
	}
	return v, nil
}

func (g *Gate) decide(path string, kind fs.FileMode) policy.Verdict {
	v := g.Policy.DecideEntry(path, kind)
	if isGrant(v) && g.learnAliases(path) {
		v = g.Policy.DecideEntry(path, kind)
	}
	return v
}

// isGrant reports whether a verdict lets the job write the user's own files.
func isGrant(v policy.Verdict) bool {
	return v.Access == policy.Write && v.Key != policy.KeyScratch && v.Key != policy.KeyDevice
}

// unreachable answers a change whose path led nowhere. In a closed place that is a refusal, not a missing file:
// `rm -f` would take ENOENT for success.
func (g *Gate) unreachable(c *call, op string, at *place, err error) error {
	if at.path != "" {
		if v := g.Policy.Decide(at.path); v.Access == policy.Closed {
			return g.refuse(c, op, at.path, v)
		}
	}
	return err
}

func (g *Gate) refuse(c *call, op, path string, v policy.Verdict) error {
	g.report(c, Denial{Op: op, Path: path, Rule: v.Rule()})
	return unix.EACCES
}

func (g *Gate) report(c *call, d Denial) {
	if c.tid != g.Prober {
		d.Program = g.program(c)
		g.Report(d)
	}
}

func closeFD(fd int) { _ = unix.Close(fd) }
