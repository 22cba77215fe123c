//go:build faults

package fence

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"svc/daemon/fence/sweep"
	"svc/daemon/proof"
	"svc/daemon/proof/prooftest"
	"svc/policy/seatbelt"
)

// standIn runs the macOS fence on Linux, in a binary built for tests, when SVC_MAC names a folder with stand-ins
// for sandbox-exec, log and caffeinate. SVC_FAULT then says what the sandbox does:
//
//	(nothing)      it enforces nothing
//	refuse-writes  it refuses every write
//	unmarked       the kernel cannot tell who is in it
//	modelled       the probes get the profile's verdict, and the commands run unfenced
func standIn() *macSystem {
	dir := os.Getenv("SVC_MAC")
	if dir == "" {
		return nil
	}
	if len(os.Args) == 3 && os.Args[1] == helperRole {
		if err := enterStandIn(seatbelt.Tag(os.Args[2])); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	m := &macSystem{
		sandboxExec: filepath.Join(dir, "sandbox-exec"), log: filepath.Join(dir, "log"), caffeinate: filepath.Join(dir, "caffeinate"),
		kernel: func() (sweep.Kernel, error) { return limitKernel{}, nil },
		env:    append(faultEnv(), "SVC_MAC="+dir, "PATH=/usr/bin:/bin"),
	}
	if broken("modelled") {
		m.adapt = func(f Fence, profile *seatbelt.Profile) Fence { return modelled{f, profile} }
	}
	return m
}

func enterStandIn(tag seatbelt.Tag) error {
	if broken("refuse-writes") {
		runtime.LockOSThread()
		if err := errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), restrictWrites(nil)); err != nil {
			return err
		}
	}
	if broken("unmarked") {
		return nil
	}
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: markOf(tag.Allowed()), Max: markOf(tag.Allowed())})
}

func markOf(service string) uint64 { return uint64(crc32.ChecksumIEEE([]byte(service))) }

// limitKernel knows a profile by a resource limit that Linux does not use. That too is inherited, and cannot be shed.
type limitKernel struct{}

func (limitKernel) Processes() (pids []int, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

func (k limitKernel) MayLookUp(pid int, service string) bool {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil {
		return false
	}
	return limit.Max == unix.RLIM_INFINITY || limit.Max == markOf(service) && k.Memory(pid) > 0
}

func (limitKernel) Memory(pid int) uint64 {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/statm")
	pages, _ := strconv.ParseUint(strings.Fields(string(text) + " 0 0")[1], 10, 64)
	return pages * uint64(os.Getpagesize())
}

func (limitKernel) Kill(pid int, sig syscall.Signal) error { return syscall.Kill(pid, sig) }

type modelled struct {
	Fence
	profile *seatbelt.Profile
}

func (m modelled) Try(probes []proof.Probe) ([]proof.Result, error) {
	return prooftest.TryUnder(m.profile, probes, m.Fence.Try)
}
