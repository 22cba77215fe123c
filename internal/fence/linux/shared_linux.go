package linux

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"svc/internal/fence"
	"svc/internal/fence/gate"
	"svc/internal/fsx"
	"svc/internal/hint"
	"svc/policy"
)

// This file builds the fence where user namespaces cannot be had. Two Landlock domains take their place, one inside
// the other. The outer one holds the helper and the job. Nothing in it can signal or trace a process outside, so a
// signal to "all processes" reaches the run and nothing else, just as in a pid namespace. It also lets the gate change
// files only around the write grants. The inner one is the job's, and adds the wall for reads and connections.

// sharedName is the helper's argv[0] without namespaces.
const sharedName = "svc-gate"

// spawnShared starts a helper in the outer domain. Threads that restrict themselves each get a domain of their own, so
// the helper has to inherit it, from a thread of svc's. That thread stays, to end the run if the helper is killed.
func spawnShared(spec fence.Spec) (*helper, error) {
	wall := newRuleset(unix.LandlockRulesetAttr{Handled_access_fs: anyChange, Scoped: scopes})
	for _, folder := range spec.Policy.GateWall(spec.UndoDir) {
		wall.allow(folder, anyChange)
	}
	allowDevices(wall, spec.Policy, writeFile)
	wall.allow("/dev/pts", writeFile)

	var h *helper
	started := make(chan error)
	goOnOwnThread(func() {
		err := wall.enforce()
		if err == nil {
			h, err = spawn(sharedName, &syscall.SysProcAttr{})
		}
		if err != nil {
			started <- fmt.Errorf("cannot start the fence: %w", err)
			return
		}
		h.swept = make(chan struct{})
		defer close(h.swept)
		started <- nil
		// A helper that is stopped would hold up the job's timeout, so that ends the run too.
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = unix.Waitid(unix.P_PID, h.pid, nil, unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT, nil)
		}
		if h.isScoped.Load() {
			_ = unix.Kill(-1, unix.SIGKILL) // fails only if nobody is left
		}
	})
	err := <-started
	return h, err
}

// listenForProxy makes the proxy's socket on the machine's loopback, where a password keeps other programs out.
// A job without hosts gets one too, since only the proxy can tell which host it wanted.
func (f *sandbox) listenForProxy() (port int, err error) {
	if f.spec.Policy.Network.Direct {
		return 0, nil
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, fmt.Errorf("cannot set up the job's network: %w", err)
	}
	f.sockets.Proxy = listener
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// isScoped reports whether this process is kept from signalling others. Only then may it ever signal all of them.
func isScoped() bool { return errors.Is(unix.Kill(os.Getppid(), 0), unix.EPERM) }

// shareMachine is pid 1's buildNamespaces for a helper that has none.
func (p *initProcess) shareMachine(config *gate.Config) (err error) {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // a kernel without Yama has none
	if level := strings.TrimSpace(string(scope)); level > "1" {
		return hint.With(fmt.Errorf("kernel.yama.ptrace_scope is %s, so the gate cannot read the job's calls", level),
			"set it to 1, or %s", namespaceFix)
	}
	// Orphans stay descendants, as Yama demands, and the run can wait for them.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	markRun(p.RunMark)
	config.View, config.ProxyPort, config.NoGetfd = machineView{}, p.ProxyPort, !gate.CanGetfd()
	config.Substitutes = p.AccountFiles
	config.Host, err = openExact(unix.AT_FDCWD, "/")
	return err
}

// machineView has nothing to do, since the job sees the machine's own folders.
type machineView struct{}

func (machineView) Show(string) error { return nil }
func (machineView) Hide(string) error { return nil }

// sharedRuleset starts the job's own domain.
func sharedRuleset(p *policy.Policy) *ruleset {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: anyChange | readFile | readDir, Scoped: scopes}
	if !p.Network.Direct {
		attr.Handled_access_net = unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	r := newRuleset(attr)
	allowDevices(r, p, readFile|writeFile)

	// Where the gate performs the reads, these rules serve only to run programs.
	guarded := p.GuardsReads()
	var closed []string
	for _, rule := range p.Rules {
		if rule.Access == policy.Closed && rule.Glob == "" && rule.Exists &&
			(!guarded || p.Decide(filepath.Dir(rule.Path)).Access != policy.Write || holdsProgram(rule)) {
			closed = append(closed, rule.Path)
		}
	}
	for _, rule := range p.Rules {
		isGrant := rule.Glob == "" && rule.Exists && !rule.Restricts() && rule.Key != policy.KeyDevice
		if !isGrant || p.IsClosed(rule.Path) {
			continue
		}
		access := uint64(readDir)
		if guarded {
			access = 0
		}
		if !slices.ContainsFunc(closed, func(path string) bool { return fsx.Within(path, rule.Path) }) {
			access |= readFile
		} else {
			r.allowReadingAround(rule.Path, closed)
		}
		r.allow(rule.Path, access)
	}
	return r
}

// holdsProgram reports whether a path that the user closed is, or holds, a binary. Keeping that from being run has a
// price in a write grant: no program can be run that the job adds to a folder above it.
func holdsProgram(closed policy.Rule) (found bool) {
	if closed.Key != policy.KeyDeny {
		return false
	}
	_ = filepath.WalkDir(closed.Path, func(path string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() || unix.Access(path, unix.X_OK) != nil {
			return nil //nolint:nilerr // the job could not run it either
		}
		if file, err := fsx.Open(path, os.O_RDONLY); err == nil {
			defer file.Close()
			var magic [4]byte
			_, _ = file.Read(magic[:]) // a script has to be read to be run
			found = string(magic[:]) == "\x7fELF"
		}
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// allowDevices opens the job's devices, but for the terminals in /dev/pts.
func allowDevices(r *ruleset, p *policy.Policy, access uint64) {
	for _, rule := range p.Rules {
		if rule.Key == policy.KeyDevice && !rule.IsDir {
			r.allow(rule.Path, access)
		}
	}
	r.allow("/dev/pts/ptmx", access) // in a container /dev/ptmx is a symlink to it
}
