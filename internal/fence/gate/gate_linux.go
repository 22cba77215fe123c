package gate

import (
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"svc/internal/denial"
	"svc/internal/fence/restart"
	"svc/policy"
)

// Config is what a gate works with. Its paths are those of the job's root, which the gate shares.
type Config struct {
	Policy        *policy.Policy
	Trace         bool
	Notifications int // from Install
	Host          int // the machine's real root, which the job cannot reach
	View          View
	// Journal is told of each change to a write grant just before it is made.
	Journal Journal
	// Report is called, from any worker, before the job learns of the refusal, so a job that kills its run
	// cannot hide one.
	Report func(denial.Denial)
	// Prober is the thread that runs the proof; its refusals are not reported.
	Prober int
	// OwnWrites are the scratch folders in which Landlock lets the job open files itself.
	OwnWrites []string
	// DirectPort is the loopback port that takes connections meant for elsewhere, or 0.
	DirectPort int
	// ProxyPort is where the proxy listens on the machine's loopback, for a job without namespaces; or 0.
	ProxyPort int
	// Substitutes has the text that a job without namespaces reads in place of some files of the system, by path.
	Substitutes map[string]string
	// NoGetfd says that pidfd_getfd is refused.
	NoGetfd bool
	// DropRights leaves the calling thread no more rights to files than the job has.
	DropRights func() error
	// Fail ends the run.
	Fail func(error)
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
	// Follow is called first. While calls is held, no announced change is under way.
	Follow(grants []string, calls sync.Locker)
	// Prepare is asked until it is ready, before a file is modified or loses its name. It announces nothing.
	Prepare(path string, size int64, removing bool) (ready bool)
	Create(path string)
	Link(from, to string)
	Modify(path string)
	Retouch(path string)
	Remove(path string, dir bool) (removed bool)
	Rename(from, to string, exchange bool, do func() error) error
}

// announce is Journal.Modify or Journal.Retouch.
type announce = func(j Journal, path string)

// shared is what the workers of one job have in common. pool_linux.go says which lock guards what.
type shared struct {
	Config
	listener    listener
	calls       callTable
	guardsReads bool // a grant holds a closed path, so reads are the gate's to perform
	ancestors   *ancestorWatch
	signals     *signals

	inspector       *policy.Inspector
	links           linkIndex
	umasks          umasks
	madeGit         map[inode]bool // the protected entries that it made: true unless of an older repository
	drafts          map[inode]*draft
	autostashes     map[string]string             // the mounted ones, each with the path of the file that is kept
	boundSockets    map[inode]unix.StatxTimestamp // with their birth, since inode numbers are used again
	abstractSockets map[string]bool               // that the job bound
	madeGrants      []string                      // without namespaces: the write grants that the job made
	ownListeners    map[uint64]bool               // without namespaces: the job's TCP servers, by cookie
}

// Running is a gate that has started.
type Running struct {
	// Tracer must be told of all that wait4 reports.
	Tracer *restart.Tracer
	// Finish is to be called once the job has ended, before the journal closes.
	Finish func()
	Pause  *Pause
}

// Start serves the job's calls from now on.
func Start(config Config) (*Running, error) {
	proc, err := unix.Open("/proc", pathFlags, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot prepare the gate: %w", err)
	}
	ownFDs, err := unix.Openat(proc, "self/fd", pathFlags, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot prepare the gate: %w", err)
	}
	s := &shared{
		Config:          config,
		listener:        listener(config.Notifications),
		calls:           trappedCalls(),
		guardsReads:     config.Policy.GuardsReads(),
		ancestors:       &ancestorWatch{},
		inspector:       policy.NewInspector(config.Policy, viaProc(config.Host)),
		madeGit:         map[inode]bool{},
		drafts:          map[inode]*draft{},
		autostashes:     map[string]string{},
		boundSockets:    map[inode]unix.StatxTimestamp{},
		abstractSockets: map[string]bool{},
		ownListeners:    map[uint64]bool{},
	}
	s.inspector.Saw = s.links.survey.add
	machine := newMachine(config)
	resolver := func() *resolver {
		r := newResolver(proc, ownFDs, config.Host)
		r.machine = machine
		return r
	}
	s.signals = newSignals(s.calls, resolver())
	if !config.NoSyncWake {
		s.listener.wakeOnSameCPU()
	}
	workers := newPool(s.listener, MaxWorkers(), config.Fail, func() (handler, error) {
		g := newGate(s, resolver())
		return g, g.prepareThread()
	})
	config.Journal.Follow(config.Policy.WriteRoots(), &workers.tree)
	workers.pause.interrupt = s.signals.tracer.Interrupt
	workers.addWorker()
	finish := func() {
		workers.tree.Lock()
		defer workers.tree.Unlock()
		gitRules{&judge{shared: s, resolver: resolver()}}.removeEmptyAutostashes()
	}
	return &Running{Tracer: s.signals.tracer, Finish: finish, Pause: &workers.pause}, nil
}

// prepareThread leaves the calling thread no more rights than the job, and its own umask and working folder.
func (g *Gate) prepareThread() error {
	if err := g.DropRights(); err != nil {
		return err
	}
	// Docker's default profile refuses every unshare.
	if err := unix.Unshare(unix.CLONE_FS); err == unix.EPERM && g.Policy.NoNamespaces {
		g.sharesUmask = true
	} else if err != nil {
		return err
	}
	// A signal must not interrupt the hand-over of a descriptor, which cannot be restarted.
	return unix.PthreadSigmask(unix.SIG_BLOCK, &unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, nil)
}

// Gate is one worker's handlers, one for each family of calls. The table in calls_linux.go leads to them.
type Gate struct {
	*judge
	maker    maker
	opener   opener
	remover  remover
	renamer  renamer
	metadata metadata
	sockets  sockets
}

func newGate(s *shared, r *resolver) *Gate {
	j := &judge{shared: s, resolver: r}
	git, mounts := gitRules{j}, grantMounts{j}
	m := maker{j, git, mounts}
	return &Gate{
		judge: j, maker: m, opener: opener{j, git, m}, remover: remover{j, git, mounts},
		renamer: renamer{j, git, mounts}, metadata: metadata{j, git}, sockets: sockets{j, m},
	}
}

func (g *Gate) serve(c *call, exclusive bool) error {
	t := &g.calls[c.number]
	if !exclusive && !t.shares {
		return errNeedsExclusive
	}
	if g.sharesUmask {
		defer g.restoreUmask()
	}
	g.exclusive = exclusive
	return t.serve(g, c)
}

// interrupts reports whether a call that waits has to give way to a signal.
func (g *Gate) interrupts(c *call) bool {
	pending := g.hasSignal(c)
	if pending {
		g.signals.noteInterrupted(c)
	}
	return pending
}

func closeFD(fd int) { _ = unix.Close(fd) }

// forget drops what the gate knows of a file that is losing a name, since its inode number will be used again.
func (s *shared) forget(at *resolvedPath) {
	id := inodeOf(&at.stat)
	delete(s.madeGit, id)
	s.links.remove(at)
	if at.is(unix.S_IFSOCK) && at.stat.Nlink == 1 {
		delete(s.boundSockets, id)
	}
}

// awaitCopy sends a call to the retry queue while the journal copies a large file, so that it holds no lock meanwhile.
func (s *shared) awaitCopy(path string, at *resolvedPath, removing bool) error {
	if at.is(unix.S_IFREG) && !s.Journal.Prepare(path, at.stat.Size, removing) {
		return errSaving
	}
	return nil
}

// unlink removes an entry of a write grant, unless the journal takes it away to keep it.
func (s *shared) unlink(at *resolvedPath) error {
	s.forget(at)
	if s.Journal.Remove(at.path, at.is(unix.S_IFDIR)) {
		return nil
	}
	if at.is(unix.S_IFDIR) {
		return unix.Unlinkat(at.dir, at.name, unix.AT_REMOVEDIR)
	}
	return unix.Unlinkat(at.dir, at.name, 0)
}
