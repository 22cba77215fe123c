package daemon

import "golang.org/x/sys/unix"

func osBuild() string {
	version, _ := unix.Sysctl("kern.osproductversion")
	build, _ := unix.Sysctl("kern.osversion")
	return "macOS " + version + " " + build
}
