package linux

import (
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"svc/internal/fence/wire"

	"golang.org/x/sys/unix"
)

// start forks a command from the confined thread. It returns the master side of its terminal, if it has one.
func (p *initProcess) start(s *wire.StartRequest, files []int) (master []int, err error) {
	faultsAfterProof(p.Policy)

	// The gate may have to answer the execve. A garbage collection would stop the gate until the forking thread
	// stopped too, which is waiting for that answer.
	gcPercent := debug.SetGCPercent(-1)
	defer debug.SetGCPercent(gcPercent)
	pid, master, err := s.Exec(files, func(fork func()) {
		handleSignals(sigDefault) // for the command to inherit
		defer handleSignals(sigIgnore)
		p.runConfined(func() {
			if s.Nice != 0 {
				_ = unix.Setpriority(unix.PRIO_PROCESS, 0, s.Nice) // this thread; refused if svc is nicer already
			}
			fork()
		})
	})
	if err != nil {
		return nil, err
	}
	p.reaping.Go(func() {
		status := p.reap(pid)
		p.send(wire.Reply{Exit: &status})
	})
	return master, nil
}

// The kernel's SIG_DFL and SIG_IGN.
const (
	sigDefault = 0
	sigIgnore  = 1
)

// handleSignals replaces the runtime's handlers, through which the job could end the helper. SIGURG's has to stay,
// and an ignored SIGCHLD would lose the command's status.
func handleSignals(how uint64) {
	action := [4]uint64{how}
	for sig := syscall.Signal(1); sig <= 64; sig++ {
		if sig != unix.SIGURG && sig != unix.SIGCHLD {
			signal.Ignore(sig) // or the runtime resets each in the forked child, where the gate traps that
			// Only SIGKILL and SIGSTOP fail. The namespace keeps those from the helper, or else Landlock does.
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, 8, 0,
				0)
		}
	}
}

// leftoverGrace is how long the processes that a command leaves behind have to remove their locks.
const leftoverGrace = time.Second

// reap collects orphans until the command ends, then ends and collects all that is left.
func (p *initProcess) reap(command int) syscall.WaitStatus {
	result := p.waitFor(command)
	_ = unix.Kill(-1, unix.SIGTERM) // these fail only if nobody is left
	_ = unix.Kill(-1, unix.SIGCONT)
	killed := make(chan struct{})
	deadline := time.AfterFunc(leftoverGrace, func() {
		_ = unix.Kill(-1, unix.SIGKILL)
		close(killed)
	})
	p.waitFor(0)
	if !deadline.Stop() {
		<-killed // or it could hit the run's next command
	}
	return result
}

// waitFor collects processes until the one with that pid has ended, or none is left. wait4 also reports the stops of
// traced threads, which go to the tracer.
func (p *initProcess) waitFor(pid int) syscall.WaitStatus {
	for {
		var status unix.WaitStatus
		tid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return 0
		case err != nil:
		case status.Stopped():
			p.gate.Tracer.Stopped(tid, status)
		default:
			p.gate.Tracer.Ended(tid)
			if tid == pid {
				return syscall.WaitStatus(status)
			}
		}
	}
}

// memoryInUse sums proportional set sizes, so that pages which workers share count once.
func memoryInUse() (total uint64) {
	for _, pid := range processes() {
		if unix.Kill(pid, 0) != nil {
			continue // it is not the run's
		}
		text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/smaps_rollup") // it may have ended since
		_, rest, _ := strings.Cut(string(text), "\nPss:")
		number, _, _ := strings.Cut(rest, "kB")
		kilobytes, _ := strconv.ParseUint(strings.TrimSpace(number), 10, 64)
		total += kilobytes << 10
	}
	return total
}
