package fence

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"svc/daemon/fence/sweep"
	"svc/hint"
	"svc/policy/seatbelt"
)

// macSystem is all that the macOS fence needs of a Mac. The rest of it is portable, so that tests can run it on Linux.
type macSystem struct {
	sandboxExec, log, caffeinate string
	kernel                       func() (sweep.Kernel, error)
	env                          []string                             // for the helper and the shim
	adapt                        func(Fence, *seatbelt.Profile) Fence // lets a stand-in play Seatbelt's part
}

// sandboxed is svc's end of a macOS fence. The other is the helper, which sandbox-exec starts under the profile.
type sandboxed struct {
	*remote
	helper  int // its pid
	run     sweep.Run
	sockets Sockets
	shim    *shim
	denials *denialLog
	closing sync.Once
}

const seatbeltFix = "svc cannot run inside another sandbox; otherwise an update may have changed Seatbelt: run `svc doctor`"

func (m *macSystem) build(spec Spec) (Fence, error) {
	kernel, err := m.kernel()
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot ask macOS about sandboxes: %w", err), seatbeltFix)
	}
	f := &sandboxed{remote: newRemote(), run: sweep.Run{Kernel: kernel, Tag: seatbelt.NewTag()}}
	profile, err := f.raise(m, spec)
	if err != nil {
		_, _ = f.Close() // err says more
		if f.sockets.Proxy != nil {
			_ = f.sockets.Proxy.Close()
		}
		return nil, err
	}
	if m.adapt != nil {
		return m.adapt(f, profile), nil
	}
	return f, nil
}

func (f *sandboxed) raise(m *macSystem, spec Spec) (*seatbelt.Profile, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot find svc's own binary: %w", err), "if it was moved or upgraded, run `svc install` again")
	}
	options := seatbelt.Options{Tag: f.run.Tag, Helper: self}
	if spec.Policy.Network.HasHosts() {
		if f.sockets.Proxy, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
			return nil, fmt.Errorf("cannot open the proxy's port: %w", err)
		}
		options.ProxyPort = f.sockets.Proxy.Addr().(*net.TCPAddr).Port
	}
	profile, err := seatbelt.Build(spec.Policy, options)
	if err != nil {
		return nil, err
	}
	if f.shim, err = m.startShim(self, f.run.Tag, spec.RunDir); err != nil {
		return nil, err
	}
	if err := f.spawn(m, slices.Concat([]string{m.sandboxExec}, profile.Args(), []string{self, helperRole, string(f.run.Tag)})); err != nil {
		return nil, hint.With(fmt.Errorf("cannot start %s: %w", m.sandboxExec, err), seatbeltFix)
	}
	f.denials = m.followLog(f.shim, f.run.Tag, f.helper, spec)
	if _, err := f.Try(nil); err != nil {
		return nil, hint.With(err, seatbeltFix)
	}
	if !f.run.Has(f.helper) || f.run.Has(os.Getpid()) {
		return nil, hint.With(errors.New("cannot tell the run's processes by their profile, so they might outlive it"), seatbeltFix)
	}
	return profile, nil
}

func (f *sandboxed) spawn(m *macSystem, argv []string) error {
	// A Mac cannot make descriptors that are close-on-exec from the start.
	var stderr [2]int
	syscall.ForkLock.RLock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		if err = unix.Pipe(stderr[:]); err != nil {
			closeAll(pair[:]...)
		}
	}
	if err != nil {
		syscall.ForkLock.RUnlock()
		return err
	}
	for _, fd := range [...]int{pair[0], pair[1], stderr[0], stderr[1]} {
		unix.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	defer closeAll(pair[1], stderr[1])

	if err = unix.SetNonblock(stderr[0], true); err == nil {
		f.helper, err = syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{
			Dir: "/", Env: m.env, Files: []uintptr{uintptr(pair[1]), uintptr(stderr[1]), uintptr(stderr[1])}, Sys: &syscall.SysProcAttr{Setsid: true},
		})
	}
	if err != nil {
		closeAll(pair[0], stderr[0])
		return err
	}
	f.wire.fd, f.lastWord = pair[0], stderr[0]
	go f.listen()
	return nil
}

// listen passes on what the helper says. When it ends, so does the run.
func (f *sandboxed) listen() {
	ended := make(chan struct{})
	go func() {
		f.tend()
		_ = unix.Shutdown(f.wire.fd, unix.SHUT_RD) // a stray copy of its end must not keep us waiting
		close(ended)
	}()
	for {
		var r reply
		files, err := f.wire.receive(&r)
		if r.files = files; err != nil {
			break
		} else if r.Exit != nil {
			f.exits <- *r.Exit
		} else {
			f.replies <- r
		}
	}
	_ = f.run.End() // Close tries again, and reports
	<-ended
	f.hangUp("the sandbox's first process ended, and the run with it")
}

// tend waits for the helper to end. The job shares its sandbox, and so can stop it.
func (f *sandboxed) tend() {
	for {
		var status unix.WaitStatus
		_, err := unix.Wait4(f.helper, &status, unix.WUNTRACED, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil || status.Exited() || status.Signaled():
			return
		default: // not Stopped, which on a Mac is false for SIGSTOP
			_ = unix.Kill(f.helper, unix.SIGCONT)
		}
	}
}

func (f *sandboxed) Sockets() Sockets { return f.sockets }

func (f *sandboxed) Start(c Command) (Process, error) {
	f.denials.attach()
	p, err := f.start(c)
	if err != nil {
		return nil, err
	}
	job := f.run
	job.Spare = f.helper
	return sandboxedProcess{p, job}, nil
}

func (f *sandboxed) Close() (summary Summary, err error) {
	f.closing.Do(func() {
		if f.helper != 0 {
			_, _ = f.call(request{Close: true}) // it has no answer but to end
			<-f.gone
			err = f.run.End()
		}
		if f.denials != nil {
			summary.DenialsUnknown = !f.denials.close()
		}
		if f.shim != nil {
			f.shim.dismiss(err == nil)
		}
	})
	return summary, err
}

// sandboxedProcess acts on the job from outside, where the job cannot interfere.
type sandboxedProcess struct {
	Process
	job sweep.Run
}

func (p sandboxedProcess) Signal(sig syscall.Signal) error { return p.job.Signal(sig) }
func (p sandboxedProcess) Memory() (uint64, error)         { return p.job.Memory() }

func (p sandboxedProcess) Wait() (syscall.WaitStatus, error) {
	status, err := p.Process.Wait()
	return status, errors.Join(err, p.job.End())
}
