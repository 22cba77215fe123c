package run

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func openWithoutLinks(path string, flags int) (int, error) {
	return unix.Open(path, flags|unix.O_NOFOLLOW_ANY, 0o666)
}

func pathOfDescriptor(fd int) string {
	var path [unix.PathMax]byte
	// x/sys has no fcntl that takes a pointer.
	if _, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), unix.F_GETPATH, uintptr(unsafe.Pointer(&path))); errno != 0 {
		return ""
	}
	return unix.ByteSliceToString(path[:])
}
