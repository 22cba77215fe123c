package gate

import (
	"cmp"
	"strconv"

	"golang.org/x/sys/unix"

	"svc/internal/denial"
	"svc/internal/fsx"
	"svc/policy"
)

// openToRead serves an open that changes nothing. The mounts or Landlock keep the job from what is not granted;
// the gate has to perform the open only where a grant holds a closed path.
func (o opener) openToRead(c *call, at *resolvedPath, findErr error, flags int) error {
	if err := o.permitRead(c, at, findErr); err != nil {
		return err
	}
	switch text, isSubstituted := o.Substitutes[at.path]; {
	case isSubstituted && findErr == nil && !at.slash && flags&unix.O_DIRECTORY == 0 &&
		!o.Policy.IsClosed(at.path):
		return o.openText(c, text, flags)
	case !o.guardsReads && flags&unix.O_CREAT == 0 && c.mayHandBack():
		return errContinue
	case findErr != nil:
		return findErr
	case !at.exists: // not left to the open: a closed file could have been saved by then
		return unix.ENOENT
	case at.slash && !at.is(unix.S_IFDIR):
		return unix.ENOTDIR
	}
	return o.reopenAsCaller(c, at, flags)
}

// openText answers an open with a file of the caller's own that holds text.
func (o opener) openText(c *call, text string, flags int) error {
	fd, err := unix.MemfdCreate("substitute", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	if n, err := unix.Pwrite(fd, []byte(text), 0); err != nil || n < len(text) {
		closeFD(fd)
		return unix.ENOMEM
	}
	return o.listener.handOver(c, fd, flags)
}

// reopenAsCaller is reopen for a path that may be /dev/tty.
func (o opener) reopenAsCaller(c *call, at *resolvedPath, flags int) error {
	if at.path == "/dev/tty" {
		return o.openTerminal(c, flags)
	}
	return o.reopen(c, at, flags)
}

// wasOpenedToRead keeps an O_PATH descriptor from becoming a way to read a closed file once that is replaced.
func wasOpenedToRead(procLink string) bool {
	var st unix.Stat_t
	return unix.Lstat(procLink, &st) == nil && st.Mode&unix.S_IRUSR != 0
}

// openTerminal opens the caller's /dev/tty, which is not the gate's.
func (o opener) openTerminal(c *call, flags int) error {
	var at resolvedPath
	defer at.close()
	if terminal := o.terminalOf(c); terminal == "" || o.lookUp(&at, terminal) != nil {
		return unix.ENXIO
	}
	return o.reopen(c, &at, flags)
}

// permitRead refuses a closed path, and traces it. With namespaces, what is merely not granted is not there to refuse.
func (o opener) permitRead(c *call, at *resolvedPath, findErr error) error {
	if at.path == "" || at.path == "/" || at.unnamed || !o.Policy.IsClosed(at.path) {
		return nil
	}
	v := o.Policy.Decide(at.path)
	if v.Key == policy.KeyUngranted && o.Policy.MayList(at.path) {
		return nil
	}
	o.trace(c, at.path)
	if findErr == nil && at.exists && (v.Key != policy.KeyUngranted || o.Policy.NoNamespaces) {
		return unix.EACCES
	}
	return nil
}

// trace reports a refused read, if the file exists on the machine.
func (o opener) trace(c *call, path string) {
	if !o.Trace {
		return
	}
	if fd, resolved, err := o.onHost(path); err == nil {
		closeFD(fd)
		// A symlink that the job cannot see may lead to a file that it could read by another name.
		if o.Policy.IsClosed(resolved) {
			path = resolved
		}
		o.report(c, denial.Denial{Op: denial.Read, Path: path, Rule: o.Policy.Decide(path).Rule()})
	}
}

// execute checks a program before the kernel runs it. A closed program that exists at launch is covered by a mount too.
func (o opener) execute(c *call, n name) error {
	var at resolvedPath
	defer at.close()
	if err := o.permitRead(c, &at, o.findFile(c, n, &at)); err != nil {
		return err
	}
	if at.exists && fsx.WithinAny(at.path, o.madeGrants) { // Landlock has no rule for it, and would refuse in silence
		o.report(c, denial.Denial{Op: denial.Exec, Path: at.path, Rule: "its grant was made during this run"})
		return unix.EACCES
	}
	return errContinue
}

// access gives a test for reading the answer that an open would get. Programs skip a file that they may not read,
// as /etc/profile does, but fail on one that passes the test and then cannot be opened.
func (o opener) access(c *call, n name, mode int) error {
	if mode&unix.R_OK == 0 {
		return o.lookFor(c, n)
	}
	var at resolvedPath
	defer at.close()
	return cmp.Or(o.permitRead(c, &at, o.findFile(c, n, &at)), errContinue)
}

// lookFor traces a test for a file that the job is wrongly told is missing: scripts skip work on that silently.
func (o opener) lookFor(c *call, n name) error {
	if o.isThere(c, n) {
		return errContinue
	}
	return o.traceIf(c, n, func(at *resolvedPath) bool { return !at.exists })
}

// isThere is the quickest look at a path from the caller's working folder. It decides only whether to look in full.
func (o opener) isThere(c *call, n name) bool {
	path, err := o.readString(c, n.address)
	if err != nil || path == "" || n.dir != unix.AT_FDCWD {
		return false
	}
	if path[0] != '/' {
		path = strconv.Itoa(c.tid) + "/cwd/" + path
	}
	return unix.Faccessat(o.proc, path, unix.F_OK, 0) == nil
}

// enter traces a change into a closed folder.
func (o opener) enter(c *call, n name) error {
	return o.traceIf(c, n, func(at *resolvedPath) bool { return !at.exists || at.stat.Mode&unix.S_IXUSR == 0 })
}

func (o opener) traceIf(c *call, n name, refused func(*resolvedPath) bool) error {
	var at resolvedPath
	defer at.close()
	// The kernel gives the job its own error.
	if n.isFD {
		_ = o.resolve(c, n.dir, ".", followAlways, &at)
	} else {
		_ = o.find(c, n, followAlways, &at)
	}
	if at.path != "" && refused(&at) && o.Policy.IsClosed(at.path) {
		o.trace(c, at.path)
	}
	return errContinue
}
