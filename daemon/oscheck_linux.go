package daemon

import "golang.org/x/sys/unix"

func osBuild() string {
	var name unix.Utsname
	_ = unix.Uname(&name)
	return "Linux " + unix.ByteSliceToString(name.Release[:]) + " " + unix.ByteSliceToString(name.Version[:])
}
