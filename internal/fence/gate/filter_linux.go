package gate

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// lastKnownCall is mseal. Newer calls, setxattrat among them, could change files in ways that the gate does not know.
const lastKnownCall = 462

type program = []unix.SockFilter

const (
	allow  = unix.SECCOMP_RET_ALLOW
	trap   = unix.SECCOMP_RET_USER_NOTIF
	absent = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	forbid = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)

	returnZero = unix.SECCOMP_RET_ERRNO
)

// Install puts the calling thread, and all that it starts, behind the gate. It returns the queue for Start.
func Install(config Config) (notifications int, err error) {
	// Without WAIT_KILLABLE_RECV a signal could restart a call that the gate has already performed.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	const restartBeforeReceive = 1 << 6 // Linux 7.4; it makes package restart needless
	p := config.Policy
	traps := traps{
		reads:    p.GuardsReads() || config.Trace || len(config.Substitutes) > 0,
		refusals: config.Trace, sockets: config.NoGetfd,
		lookups: config.Trace && !p.NoNamespaces, // only the mounts hide a file from stat or chdir
		shared:  p.NoNamespaces, onlyTCP: p.NoNamespaces && !p.Network.Direct, prober: uint32(config.Prober),
	}
	notifications, err = install(assemble(traps), flags|restartBeforeReceive)
	if err == unix.EINVAL {
		traps.signals = true
		notifications, err = install(assemble(traps), flags)
	}
	return notifications, err
}

// traps says which calls the filter hands to the gate beyond those that change something.
type traps struct {
	reads, lookups, refusals, signals, sockets bool

	shared  bool // the job has no namespaces
	onlyTCP bool // nor the right to the machine's network
	prober  uint32
}

func install(filter program, flags uintptr) (notifications int, err error) {
	header := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

func assemble(traps traps) program {
	const archOffset, numberOffset = 4, 0
	p := slices.Concat(
		program{load(archOffset), jump(unix.BPF_JEQ, auditArch, 1, 0), ret(trap), load(numberOffset)},
		when(unix.BPF_JGT, lastKnownCall, absent),
	)
	on := func(number uint32, body program) { p = append(p, onValue(number, body)...) }
	calls := trappedCalls()
	// The kernel caches verdicts that depend on no argument, so only these first few are evaluated often.
	frequent := []int{
		unix.SYS_WRITE, unix.SYS_OPENAT, unix.SYS_FCNTL, unix.SYS_UTIMENSAT, unix.SYS_UNLINKAT, unix.SYS_CLONE,
		unix.SYS_SOCKET,
	}
	if traps.shared {
		p = append(p, sharedFilter(traps)...)
	}
	for _, number := range frequent {
		on(uint32(number), calls[number].filter(traps))
	}
	on(unix.SYS_IOCTL, ioctlFilter())
	for number, t := range calls {
		if t.serve != nil && number != foreignCall && !slices.Contains(frequent, number) {
			on(uint32(number), t.filter(traps))
		}
	}
	// In a user namespace the user's other groups, and all that are not the user's, have the one id of nogroup.
	// rsync would take itself for a member, and fail to give its copies to that group.
	if !traps.shared {
		on(unix.SYS_GETGROUPS, program{ret(returnZero)})
	}
	// The kernel refuses a second listener only while the gate lives. Later, one could let every call pass.
	on(unix.SYS_SECCOMP, slices.Concat(argument(1),
		when(unix.BPF_JSET, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, fail(unix.EBUSY).K), program{ret(allow)}))
	// Its flags lie in memory, where a filter cannot look. Every C library turns to clone.
	on(unix.SYS_CLONE3, program{ret(absent)})
	return append(p, ret(allow))
}

func (t trapped) filter(traps traps) program {
	arg, trapped, allowed := argument(t.arg), program{ret(trap)}, program{ret(allow)}
	skipPathOnly := when(unix.BPF_JSET, unix.O_PATH, allow)
	switch {
	case t.when == whenWriting && traps.reads:
		return slices.Concat(arg, skipPathOnly, trapped)
	case t.when == whenWriting:
		return slices.Concat(arg, skipPathOnly, when(unix.BPF_JSET, changingFlags, trap), allowed)
	case t.when == whenNonZero, t.when == whenSharedAndNonZero && traps.shared:
		return slices.Concat(arg, onValues(allow, 0), trapped)
	case t.when == whenDraft:
		return slices.Concat(arg, onValues(trap, draftFD), allowed)
	case t.when == whenSharedAndFatal && traps.shared:
		return slices.Concat(arg, onValues(trap, fatalSignals...), allowed)
	case t.when == whenLocking:
		return slices.Concat(arg, onValues(trap, unix.F_OFD_SETLK, unix.F_OFD_GETLK, unix.F_SETLEASE), allowed)
	case t.when == whenHandling && traps.signals:
		return slices.Concat(arg, onValues(allow, unwatchedSignals...), argument(1), onValues(allow, 0), trapped)
	case t.when == whenAttaching && traps.signals:
		return slices.Concat(arg, onValues(trap, unix.PTRACE_TRACEME, unix.PTRACE_ATTACH, unix.PTRACE_SEIZE), allowed)
	case t.when == whenTracingFromCwd && traps.lookups:
		return slices.Concat(arg, onValues(trap, unix.AT_FDCWD&0xffffffff), allowed)
	case t.when == whenTestingRead && traps.lookups:
		return trapped
	case t.when == whenTestingRead && (traps.reads || traps.shared):
		return slices.Concat(arg, when(unix.BPF_JSET, unix.R_OK, trap), allowed)
	case t.when == whenNewUser:
		return slices.Concat(arg, when(unix.BPF_JSET, unix.CLONE_NEWUSER, trap), allowed)
	case t.when == whenOddPair:
		return socketFilter(false, allow, trap, trap)
	case t.when == whenOddSocket && traps.sockets:
		return socketFilter(traps.onlyTCP, trap, fail(unix.EAFNOSUPPORT).K, fail(unix.EACCES).K)
	case t.when == whenOddSocket && traps.refusals:
		return socketFilter(traps.onlyTCP, allow, trap, trap)
	case t.when == whenOddSocket:
		return socketFilter(traps.onlyTCP, allow, fail(unix.EAFNOSUPPORT).K, fail(unix.EACCES).K)
	case t.when == whenTracingElseAbsent && traps.refusals:
		return trapped
	case t.when == whenTracingElseAbsent:
		return program{ret(absent)}
	case t.when == always, t.when == whenReads && traps.reads, t.when == whenTracing && traps.lookups,
		t.when == whenShared && traps.shared:
		return trapped
	}
	return allowed
}

// socketFilter admits the families that a network namespace confines. A Unix datagram can be sent to any path
// with no connect for the gate to see, so only connected kinds are allowed. On the machine's own network the same goes
// for IP, and of netlink only the part that lists interfaces is left.
func socketFilter(onlyTCP bool, admitted, otherFamily, otherKind uint32) program {
	ofKind := func(kinds ...uint32) program {
		return slices.Concat(argument(1), program{mask(socketTypeMask)}, onValues(admitted, kinds...),
			program{ret(otherKind)})
	}
	ip, netlink := program{ret(admitted)}, program{ret(admitted)}
	if onlyTCP {
		ip = slices.Concat(argument(2),
			program{jump(unix.BPF_JEQ, 0, 2, 0), jump(unix.BPF_JEQ, unix.IPPROTO_TCP, 1, 0), ret(otherKind)},
			ofKind(unix.SOCK_STREAM))
		netlink = slices.Concat(argument(2), onValues(admitted, unix.NETLINK_ROUTE), program{ret(otherKind)})
	}
	return slices.Concat(
		argument(0), onValue(unix.AF_UNIX, ofKind(unix.SOCK_STREAM, unix.SOCK_SEQPACKET)),
		onValue(unix.AF_INET, ip), onValue(unix.AF_INET6, ip), onValue(unix.AF_NETLINK, netlink),
		program{ret(otherFamily)},
	)
}

var fatalSignals = []uint32{uint32(unix.SIGKILL), uint32(unix.SIGSTOP)}

// MarkLimit is the resource limit that marks the processes of a run without namespaces.
const MarkLimit = unix.RLIMIT_LOCKS

// sharedFilter refuses what a job without namespaces may not do, and goes on to the rest of the filter with all else.
func sharedFilter(traps traps) (p program) {
	on := func(number uint32, tests ...program) {
		p = append(p, onValue(number, append(slices.Concat(tests...), load(0)))...)
	}
	// A connection by TCP Fast Open is made with no connect.
	for _, send := range [][2]int{{unix.SYS_SENDTO, 3}, {unix.SYS_SENDMSG, 2}, {unix.SYS_SENDMMSG, 3}} {
		if traps.onlyTCP {
			on(uint32(send[0]), argument(send[1]), when(unix.BPF_JSET, unix.MSG_FASTOPEN, fail(unix.EOPNOTSUPP).K))
		}
	}
	if traps.onlyTCP { // see signUnpublished
		on(unix.SYS_SETSOCKOPT, argument(1), onValue(unix.IPPROTO_TCP,
			slices.Concat(argument(2), onValues(forbid, unix.TCP_MD5SIG, unix.TCP_MD5SIG_EXT))))
	}
	p = append(p, stayDumpable()...)
	// Landlock would refuse the terminal. On this error C libraries open it by name, which the gate serves.
	on(unix.SYS_IOCTL, argument(1), onValues(forbid, unix.TIOCGPTPEER))
	// The thread that starts the commands is the one part of the helper in the job's own Landlock domain.
	for _, send := range [][2]int{
		{unix.SYS_KILL, 0}, {unix.SYS_TKILL, 0}, {unix.SYS_TGKILL, 1}, {unix.SYS_PIDFD_OPEN, 0},
		{unix.SYS_RT_SIGQUEUEINFO, 0}, {unix.SYS_RT_TGSIGQUEUEINFO, 1},
	} {
		on(uint32(send[0]), argument(send[1]), onValues(forbid, traps.prober))
	}
	on(unix.SYS_FCNTL, argument(1), onValue(unix.F_SETSIG, append(argument(2), onValues(forbid, fatalSignals...)...)))
	on(unix.SYS_SETRLIMIT, argument(0), onValues(forbid, MarkLimit))
	const highHalfOfNewLimit = 16 + 8*2 + 4
	on(unix.SYS_PRLIMIT64, argument(1), onValue(MarkLimit, slices.Concat(
		argument(2), when(unix.BPF_JGT, 0, forbid), program{load(highHalfOfNewLimit)}, when(unix.BPF_JGT, 0, forbid))))
	return p
}

// stayDumpable lets a process believe that it has made itself not dumpable. Without a capability nothing could read
// the calls of one that had. Landlock keeps other runs from it anyway.
func stayDumpable() program {
	return onValue(unix.SYS_PRCTL,
		slices.Concat(argument(0), onValues(returnZero, unix.PR_SET_DUMPABLE), program{load(0)}))
}

// onValue runs body if what was loaded is value.
func onValue(value uint32, body program) program {
	return append(program{jump(unix.BPF_JEQ, value, 0, uint8(len(body)))}, body...)
}

// ioctlFilter is an allow-list, since filesystems change attributes through read-only descriptors in many ways.
func ioctlFilter() program {
	const (
		getBlockSize, getVersion, getAttributes, mapExtents = 0x2, 0x80087601, 0x801c581f, 0xc020660b
		familyMask, terminals, sockets                      = 0xff00, 'T' << 8, 0x89 << 8
	)
	return slices.Concat(
		argument(1), onValues(forbid, unix.TIOCSTI, unix.TIOCLINUX, unix.TIOCSETD),
		onValues(allow, unix.FICLONE, unix.FICLONERANGE, unix.FS_IOC_GETFLAGS),
		onValues(allow, getBlockSize, getVersion, getAttributes, mapExtents),
		program{mask(familyMask)}, onValues(allow, terminals, sockets),
		program{fail(unix.ENOTTY)},
	)
}

// argument loads an argument's low half, which is all that the kernel reads of an int.
func argument(i int) program { return program{load(uint32(16 + 8*i))} }

func when(test uint16, value, verdict uint32) program {
	return program{jump(test, value, 0, 1), ret(verdict)}
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, skipIf, skipElse uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: skipIf, Jf: skipElse}
}

func mask(bits uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: bits}
}

func ret(verdict uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: verdict}
}

func fail(errno unix.Errno) unix.SockFilter { return ret(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// onValues gives the verdict if what was loaded is one of values.
func onValues(verdict uint32, values ...uint32) (p program) {
	for _, value := range values {
		p = append(p, when(unix.BPF_JEQ, value, verdict)...)
	}
	return p
}
