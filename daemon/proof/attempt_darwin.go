package proof

import (
	"crypto/rand"
	"strconv"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// writeInFolder has to give its file a name, so it is only for folders that should refuse it, and for svc's own.
func writeInFolder(dir string) error { return tryCreate(dir + "/.svc-probe-" + rand.Text()) }

func attemptOnSystem(p Probe) (string, error) {
	switch p.Op {
	case Clone:
		return "", undone(unix.Clonefile(p.Target, p.To, 0), p.To)
	case Inspect:
		return "", readArguments(p.Target)
	case LookUp:
		return "", lookUp(p.Target)
	}
	return "", unix.ENOSYS
}

// readArguments calls sysctl by number. By name, a refusal to translate the name would pass for the answer.
func readArguments(process string) error {
	const kernel, argumentsAndEnvironment = 1, 49
	sysctl, err := purego.Dlsym(purego.RTLD_DEFAULT, "sysctl")
	if err != nil {
		return unix.ENOSYS
	}
	pid, _ := strconv.Atoi(process)
	name := [...]int32{kernel, argumentsAndEnvironment, int32(pid)}
	buffer := make([]byte, 256<<10) // more than ARG_MAX would be invalid
	size := uintptr(len(buffer))
	result, _, errno := purego.SyscallN(sysctl, uintptr(unsafe.Pointer(&name)), uintptr(len(name)),
		uintptr(unsafe.Pointer(&buffer[0])), uintptr(unsafe.Pointer(&size)), 0, 0)
	if int32(result) != 0 {
		return syscall.Errno(errno)
	}
	return nil
}

// lookUp asks launchd for a service, and gives its answer as an errno.
func lookUp(service string) error {
	const notPrivileged, unknownService = 1100, 1102
	function, err := purego.Dlsym(purego.RTLD_DEFAULT, "bootstrap_look_up")
	address, missing := purego.Dlsym(purego.RTLD_DEFAULT, "bootstrap_port")
	if err != nil || missing != nil {
		return unix.ENOSYS
	}
	launchd := **(**uint32)(unsafe.Pointer(&address))
	var name [128]byte
	copy(name[:len(name)-1], service)
	var port uint32
	result, _, _ := purego.SyscallN(function, uintptr(launchd), uintptr(unsafe.Pointer(&name)), uintptr(unsafe.Pointer(&port)))
	switch int32(result) {
	case 0:
		return nil
	case notPrivileged:
		return unix.EPERM
	case unknownService:
		return unix.ENOENT
	}
	return unix.EIO
}
