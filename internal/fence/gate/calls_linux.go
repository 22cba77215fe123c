package gate

import "golang.org/x/sys/unix"

// trapped says when the filter hands a call to the gate, and how the gate serves it.
type trapped struct {
	serve serveFunc
	when  condition
	arg   int // the argument that the condition looks at
	// shares says that the call may be served beside others that do: see pool.tree.
	shares bool
}

type condition int8

const (
	always      condition = iota
	whenWriting           // by its open flags; or whenever reads are trapped
	whenNonZero
	whenLocking // fcntl, for the locks that belong to an open file
	whenDraft   // write, to draftFD
	whenReads
	whenTestingRead // access with R_OK, where the kernel may say yes for a closed file; or when tracing lookups
	whenHandling    // rt_sigaction with an action, unless the kernel restarts trapped calls itself
	whenAttaching   // ptrace, likewise
	whenTracing
	whenTracingFromCwd
	whenTracingElseAbsent
	whenNewUser   // by its clone flags
	whenOddPair   // of a family or type that socketFilter does not admit
	whenOddSocket // likewise, and only when tracing; else the filter refuses it
	whenShared    // without namespaces
	whenSharedAndNonZero
	whenSharedAndFatal // a signal that cannot be ignored
)

// callTable is indexed by system call number. Both the filter and the gate derive from it.
type callTable []trapped

// name is how a call names a file: a path in the caller's memory, from a folder; or a descriptor alone.
type name struct {
	dir     int
	address uint64
	flags   int // AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH
	isFD    bool
	limits  lookupLimits
}

const noFollow = unix.AT_SYMLINK_NOFOLLOW

// at reads the folder and path at arguments i and i+1; path, a path alone; fd, a descriptor.
func (c *call) at(i, flags int) name { return name{dir: c.int(i), address: c.args[i+1], flags: flags} }
func (c *call) path(i, flags int) name {
	return name{dir: unix.AT_FDCWD, address: c.args[i], flags: flags}
}
func (c *call) fd() name { return name{dir: c.int(0), isFD: true} }

type serveFunc = func(g *Gate, c *call) error

// exclusive and shared trap a call always, and say how it takes the tree lock.
func (t callTable) exclusive(number int, serve serveFunc) { t[number] = trapped{serve: serve} }
func (t callTable) shared(number int, serve serveFunc) {
	t[number] = trapped{serve: serve, shares: true}
}

// sharedIf traps a call only if its argument arg meets a condition.
func (t callTable) sharedIf(number int, when condition, arg int, serve serveFunc) {
	t[number] = trapped{serve: serve, when: when, arg: arg, shares: true}
}

func trappedCalls() callTable {
	t := make(callTable, foreignCall+1)
	t.shared(unix.SYS_MKDIRAT, func(g *Gate, c *call) error { return g.maker.mkdir(c, c.at(0, 0), c.args[2]) })
	t.exclusive(unix.SYS_MKNODAT, func(g *Gate, c *call) error { return g.maker.mknod(c, c.at(0, 0), c.args[2]) })
	t.exclusive(unix.SYS_SYMLINKAT, func(g *Gate, c *call) error { return g.maker.symlink(c, c.args[0], c.at(1, 0)) })
	t.exclusive(unix.SYS_LINKAT, func(g *Gate, c *call) error {
		return g.maker.link(c, c.at(0, 0), c.at(2, 0), c.int(4))
	})
	t.exclusive(unix.SYS_UNLINKAT, func(g *Gate, c *call) error { return g.remover.remove(c, c.at(0, 0), c.int(2)) })
	t.exclusive(unix.SYS_RENAMEAT, func(g *Gate, c *call) error {
		return g.renamer.rename(c, c.at(0, 0), c.at(2, 0), 0)
	})
	t.exclusive(unix.SYS_RENAMEAT2, func(g *Gate, c *call) error {
		return g.renamer.rename(c, c.at(0, 0), c.at(2, 0), c.int(4))
	})
	t.exclusive(unix.SYS_TRUNCATE, func(g *Gate, c *call) error {
		return g.metadata.truncate(c, c.path(0, 0), int64(c.args[1]))
	})
	t.shared(unix.SYS_FCHMOD, func(g *Gate, c *call) error { return g.metadata.chmod(c, c.fd(), c.args[1]) })
	t.shared(unix.SYS_FCHMODAT, func(g *Gate, c *call) error { return g.metadata.chmod(c, c.at(0, 0), c.args[2]) })
	t.exclusive(unix.SYS_FCHMODAT2, func(g *Gate, c *call) error {
		return g.metadata.chmod(c, c.at(0, c.int(3)), c.args[2])
	})
	t.shared(unix.SYS_FCHOWN, func(g *Gate, c *call) error { return g.metadata.chown(c, c.fd(), c.int(1), c.int(2)) })
	t.shared(unix.SYS_FCHOWNAT, func(g *Gate, c *call) error {
		return g.metadata.chown(c, c.at(0, c.int(4)), c.int(2), c.int(3))
	})
	t.shared(unix.SYS_UTIMENSAT, func(g *Gate, c *call) error {
		return g.metadata.setTimes(c, c.at(0, c.int(3)), c.args[2], inNanoseconds)
	})
	t.exclusive(unix.SYS_SETXATTR, func(g *Gate, c *call) error { return g.metadata.setAttribute(c, c.path(0, 0)) })
	t.exclusive(unix.SYS_LSETXATTR, func(g *Gate, c *call) error {
		return g.metadata.setAttribute(c, c.path(0, noFollow))
	})
	t.exclusive(unix.SYS_FSETXATTR, func(g *Gate, c *call) error { return g.metadata.setAttribute(c, c.fd()) })
	t.exclusive(unix.SYS_REMOVEXATTR, func(g *Gate, c *call) error {
		return g.metadata.removeAttribute(c, c.path(0, 0))
	})
	t.exclusive(unix.SYS_LREMOVEXATTR, func(g *Gate, c *call) error {
		return g.metadata.removeAttribute(c, c.path(0, noFollow))
	})
	t.exclusive(unix.SYS_FREMOVEXATTR, func(g *Gate, c *call) error { return g.metadata.removeAttribute(c, c.fd()) })
	t.exclusive(unix.SYS_UMASK, func(g *Gate, c *call) error { return g.setUmask(c) })
	t.exclusive(unix.SYS_BIND, func(g *Gate, c *call) error { return g.sockets.bind(c) })
	t.exclusive(unix.SYS_CONNECT, func(g *Gate, c *call) error { return g.sockets.connect(c) })

	// Trapped only as a barrier: under the exclusive lock the gate has closed its copy of the descriptor.
	// See handOverAtOnce.
	barrier := func(*Gate, *call) error { return errContinue }
	t.exclusive(unix.SYS_FLOCK, barrier)
	t[unix.SYS_FCNTL] = trapped{serve: barrier, when: whenLocking, arg: 1}

	t.sharedIf(unix.SYS_OPENAT, whenWriting, 2, func(g *Gate, c *call) error {
		return g.opener.open(c, c.at(0, 0), c.int(2), c.args[3])
	})
	t.shared(unix.SYS_OPENAT2, func(g *Gate, c *call) error { return g.opener.openat2(c) })
	t.sharedIf(unix.SYS_WRITE, whenDraft, 0, func(g *Gate, c *call) error { return g.opener.git.writeDraft(c) })
	t.sharedIf(unix.SYS_PRLIMIT64, whenNonZero, 0, func(_ *Gate, c *call) error { return onOwnProcess(c.int(0)) })
	t.sharedIf(unix.SYS_EXECVE, whenReads, 0, func(g *Gate, c *call) error { return g.opener.execute(c, c.path(0, 0)) })
	t.sharedIf(unix.SYS_EXECVEAT, whenReads, 0, func(g *Gate, c *call) error {
		return g.opener.execute(c, c.at(0, c.int(4)))
	})
	t.sharedIf(unix.SYS_RT_SIGACTION, whenHandling, 0, func(g *Gate, c *call) error { return g.signals.setAction(c) })
	t.sharedIf(unix.SYS_PTRACE, whenAttaching, 0, func(g *Gate, c *call) error { return g.signals.attach(c) })
	t.sharedIf(unix.SYS_CHDIR, whenTracing, 0, func(g *Gate, c *call) error { return g.opener.enter(c, c.path(0, 0)) })
	t.sharedIf(unix.SYS_FCHDIR, whenTracing, 0, func(g *Gate, c *call) error { return g.opener.enter(c, c.fd()) })
	for _, number := range []int{unix.SYS_NEWFSTATAT, unix.SYS_STATX} {
		t.sharedIf(number, whenTracingFromCwd, 0, func(g *Gate, c *call) error {
			return g.opener.lookFor(c, c.at(0, 0))
		})
	}
	t.sharedIf(unix.SYS_FACCESSAT, whenTestingRead, 2, func(g *Gate, c *call) error {
		return g.opener.access(c, c.at(0, 0), c.int(2))
	})
	t.sharedIf(unix.SYS_FACCESSAT2, whenTestingRead, 2, func(g *Gate, c *call) error {
		return g.opener.access(c, c.at(0, c.int(3)&^unix.AT_EACCESS), c.int(2))
	})
	t.sharedIf(unix.SYS_SOCKETPAIR, whenOddPair, 0, func(g *Gate, c *call) error { return g.sockets.pair(c) })
	t.sharedIf(unix.SYS_SOCKET, whenOddSocket, 0, func(g *Gate, c *call) error { return g.sockets.socket(c) })
	t.sharedIf(unix.SYS_CLONE, whenNewUser, 0, refuseUserNamespace)
	t.sharedIf(unix.SYS_UNSHARE, whenNewUser, 0, refuseUserNamespace)
	for number := range absentCalls {
		t.sharedIf(number, whenTracingElseAbsent, 0, refuseAbsent)
	}
	t.shared(foreignCall, refuseForeign)
	addSharedCalls(t)
	addLegacyCalls(t)
	return t
}

// addSharedCalls adds the calls that namespaces would have kept within the run.
func addSharedCalls(t callTable) {
	t[unix.SYS_LISTEN] = trapped{serve: func(g *Gate, c *call) error { return g.sockets.listen(c) }, when: whenShared}
	const ioprioProcess = 1
	t.sharedIf(unix.SYS_SETPRIORITY, whenShared, 0, func(_ *Gate, c *call) error {
		return setPriority(c, unix.PRIO_PROCESS)
	})
	t.sharedIf(unix.SYS_IOPRIO_SET, whenShared, 0, func(_ *Gate, c *call) error {
		return setPriority(c, ioprioProcess)
	})
	t.sharedIf(unix.SYS_PIDFD_SEND_SIGNAL, whenSharedAndFatal, 1, func(g *Gate, c *call) error {
		return g.signalByDescriptor(c)
	})
	for _, number := range []int{
		unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETATTR, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETSCHEDULER,
	} {
		t.sharedIf(number, whenSharedAndNonZero, 0, func(_ *Gate, c *call) error { return onOwnProcess(c.int(0)) })
	}
	for number := range sharedIPCCalls {
		t.sharedIf(number, whenShared, 0, refuseAbsent)
	}
}
