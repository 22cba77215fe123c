package sweep

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
)

// libSystem is the Kernel of a Mac: the addresses of three C functions.
type libSystem struct{ sandboxCheck, listPIDs, rusage uintptr }

// Darwin returns this Mac's kernel.
var Darwin = sync.OnceValues(func() (Kernel, error) {
	lib, err := purego.Dlopen("/usr/lib/libSystem.B.dylib", purego.RTLD_LAZY)
	if err != nil {
		return nil, err
	}
	symbol := func(name string) uintptr {
		address, missing := purego.Dlsym(lib, name)
		err = errors.Join(err, missing)
		return address
	}
	k := libSystem{symbol("sandbox_check"), symbol("proc_listpids"), symbol("proc_pid_rusage")}
	return k, err
})

// Processes uses proc_listpids, which unlike the kern.proc sysctl copies its whole list under one lock.
func (k libSystem) Processes() ([]int, error) {
	const ofUser, pidSize = 4, 4
	for room := 2048; ; room *= 4 {
		buffer := make([]int32, room)
		size, _, errno := purego.SyscallN(k.listPIDs, ofUser, uintptr(os.Geteuid()), uintptr(unsafe.Pointer(&buffer[0])), uintptr(room*pidSize))
		count := int(int32(size)) / pidSize
		if count <= 0 {
			return nil, os.NewSyscallError("proc_listpids", syscall.Errno(errno))
		} else if count < room {
			pids := make([]int, count)
			for i := range pids {
				pids[i] = int(buffer[i])
			}
			return pids, nil
		}
	}
}

// MayLookUp passes the name twice, since sandbox_check is variadic: amd64 takes it from the fourth register,
// and arm64 from the stack, which the ninth argument is the first to reach.
func (k libSystem) MayLookUp(pid int, service string) bool {
	const byGlobalName, unlogged = 2, 0x40000000
	operation, name := []byte("mach-lookup\x00"), []byte(service+"\x00")
	verdict, _, _ := purego.SyscallN(k.sandboxCheck, uintptr(pid), uintptr(unsafe.Pointer(&operation[0])), byGlobalName|unlogged,
		uintptr(unsafe.Pointer(&name[0])), 0, 0, 0, 0, uintptr(unsafe.Pointer(&name[0])))
	return int32(verdict) == 0
}

// Memory returns the physical footprint, which Activity Monitor shows and which counts compressed pages too.
func (k libSystem) Memory(pid int) uint64 {
	const version = 0
	var usage struct { // rusage_info_v0
		_         [16]byte
		_         [7]uint64
		footprint uint64
		_         [2]uint64
	}
	_, _, _ = purego.SyscallN(k.rusage, uintptr(pid), version, uintptr(unsafe.Pointer(&usage))) // a failure leaves the 0
	return usage.footprint
}

func (libSystem) Kill(pid int, sig syscall.Signal) error { return syscall.Kill(pid, sig) }
