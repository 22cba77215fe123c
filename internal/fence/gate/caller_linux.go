package gate

import (
	"bytes"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// callers reads the memory, descriptors and status of the threads that make calls. It belongs to one worker.
type callers struct {
	proc    int // the job's /proc
	umask   int // of the worker's thread
	buffer  [unix.PathMax]byte
	threads threads
	machine *machine // nil with namespaces
}

// threads holds descriptors on recent callers. Each is tied to one thread and fails with ESRCH once that has ended,
// so a reused thread id is never taken for the old one.
type threads map[int]*thread

type thread struct {
	status, pidfd int
	cwd           int        // the link in /proc itself, which is quicker to read than to look up
	cwdReadIn     uint64     // the last call in which that succeeded
	umask         knownUmask // of the thread that cwd is tied to
	// dirLink is likewise the link of descriptor dir, the last that a path started from.
	dir, dirLink int
}

const maxThreads = 128

func (ts threads) of(tid int) *thread {
	if t := ts[tid]; t != nil {
		return t
	}
	if len(ts) >= maxThreads {
		for tid := range ts {
			ts.forget(tid)
		}
	}
	ts[tid] = &thread{}
	return ts[tid]
}

func (ts threads) forget(tid int) {
	for _, fd := range []int{ts[tid].status, ts[tid].pidfd, ts[tid].cwd, ts[tid].dirLink} {
		if fd > 0 {
			closeFD(fd)
		}
	}
	delete(ts, tid)
}

// read copies the caller's memory, and returns how much of it was there.
func (c *call) read(address uint64, into []byte) int {
	local := []unix.Iovec{{Base: unsafe.SliceData(into), Len: uint64(len(into))}}
	n, _ := unix.ProcessVMReadv(c.tid, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	return max(n, 0)
}

func (c *call) readAll(address uint64, into []byte) error {
	if len(into) > 0 && c.read(address, into) != len(into) {
		return unix.EFAULT
	}
	return nil
}

func (cs *callers) readString(c *call, address uint64) (string, error) {
	// Most paths are short, and copying less touches fewer of the caller's pages.
	for _, size := range [...]int{256, unix.PathMax} {
		text := cs.buffer[:c.read(address, cs.buffer[:size])]
		if end := bytes.IndexByte(text, 0); end >= 0 {
			return string(text[:end]), nil
		} else if len(text) < size {
			return "", unix.EFAULT
		}
	}
	return "", unix.ENAMETOOLONG
}

// duplicate returns the gate's own copy of one of the caller's descriptors.
func (cs *callers) duplicate(c *call, fd int) (int, error) {
	if cs.machine.lacksGetfd() {
		return cs.reopenDescriptor(c, fd)
	}
	if t := cs.threads.of(c.tid); t.pidfd > 0 {
		if own, err := unix.PidfdGetfd(t.pidfd, fd, 0); err != unix.ESRCH {
			return own, err
		}
		cs.threads.forget(c.tid)
	}
	const pidfdThread = unix.O_EXCL
	for _, flags := range [...]int{pidfdThread, 0} {
		if pidfd, err := unix.PidfdOpen(c.tid, flags); err == nil {
			cs.threads.of(c.tid).pidfd = pidfd
			return unix.PidfdGetfd(pidfd, fd, 0)
		}
	}
	// Before 6.9 only a whole process has a pidfd. It would outlive this thread, so it is not kept.
	pidfd, err := unix.PidfdOpen(int(cs.status(c).number("Tgid", 10)), 0)
	if err != nil {
		return -1, err
	}
	defer closeFD(pidfd)
	return unix.PidfdGetfd(pidfd, fd, 0)
}

// status is the text of /proc/TID/status. It lives in the gate's buffer, so use it at once.
type status []byte

func (cs *callers) status(c *call) status {
	if t := cs.threads.of(c.tid); t.status > 0 {
		if n, err := unix.Pread(t.status, cs.buffer[:], 0); err == nil {
			return cs.buffer[:n]
		}
		cs.threads.forget(c.tid)
	}
	fd, err := unix.Openat(cs.proc, strconv.Itoa(c.tid)+"/status", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	cs.threads.of(c.tid).status = fd
	n, _ := unix.Pread(fd, cs.buffer[:], 0)
	return cs.buffer[:max(n, 0)]
}

func (s status) field(name string) string {
	_, value, _ := bytes.Cut(s, []byte("\n"+name+":\t"))
	value, _, _ = bytes.Cut(value, []byte("\n"))
	return string(value)
}

// number returns 0 for a field that is missing, as all are once the caller has ended.
func (s status) number(field string, base int) uint64 {
	n, _ := strconv.ParseUint(s.field(field), base, 64)
	return n
}

func (s status) umask() (mask int, known bool) {
	n, err := strconv.ParseUint(s.field("Umask"), 8, 9)
	return int(n), err == nil
}

// workingFolder returns the kernel's text for the caller's working folder.
func (cs *callers) workingFolder(c *call) (string, error) {
	if t := cs.threads.of(c.tid); t.cwd > 0 {
		if path, err := cs.readlink(t.cwd, ""); err == nil {
			t.cwdReadIn = c.id
			return path, nil
		}
		cs.threads.forget(c.tid)
	}
	link, err := unix.Openat(cs.proc, strconv.Itoa(c.tid)+"/cwd", pathFlags|unix.O_NOFOLLOW, 0)
	if err != nil {
		return "", err
	}
	t := cs.threads.of(c.tid)
	t.cwd, t.umask = link, knownUmask{}
	return cs.readlink(link, "")
}

// folderText returns the kernel's text for the descriptor that a path starts from. A program that walks a tree uses one
// many times in a row. Its link reads as whatever has that number at the time, and fails once the thread has ended.
func (cs *callers) folderText(c *call, dir int) (text string, err error) {
	t := cs.threads.of(c.tid)
	if t.dirLink > 0 && t.dir == dir {
		if text, err = cs.readlink(t.dirLink, ""); err == nil {
			return text, nil
		}
	}
	if t.dirLink > 0 {
		closeFD(t.dirLink)
	}
	t.dir = dir
	t.dirLink, err = unix.Openat(cs.proc, strconv.Itoa(c.tid)+"/fd/"+strconv.Itoa(dir), pathFlags|unix.O_NOFOLLOW, 0)
	if err != nil {
		return "", err
	}
	return cs.readlink(t.dirLink, "")
}

func (cs *callers) procFile(pid uint64, file string) string {
	fd, err := unix.Openat(cs.proc, strconv.FormatUint(pid, 10)+"/"+file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer closeFD(fd)
	n, _ := unix.Read(fd, cs.buffer[:])
	return strings.TrimSuffix(string(cs.buffer[:max(n, 0)]), "\n")
}

func (cs *callers) program(c *call) string {
	return cs.procFile(cs.status(c).number("Tgid", 10), "comm")
}

// hasSignal reports whether a signal waits for the caller, who cannot handle it until answered.
// One for the whole process goes to its first thread.
func (cs *callers) hasSignal(c *call) bool {
	s := cs.status(c)
	pending := s.number("SigPnd", 16)
	if s.number("Tgid", 10) == uint64(c.tid) {
		pending |= s.number("ShdPnd", 16)
	}
	return pending&^s.number("SigBlk", 16) != 0
}

func (cs *callers) readlink(dir int, name string) (string, error) {
	n, err := unix.Readlinkat(dir, name, cs.buffer[:])
	if err == nil && n == 0 {
		err = unix.ENOENT
	}
	return string(cs.buffer[:max(n, 0)]), err
}
