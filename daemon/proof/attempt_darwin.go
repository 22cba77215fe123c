package proof

import (
	"crypto/rand"

	"golang.org/x/sys/unix"
)

func writeInFolder(dir string) error { return tryCreate(dir + "/.svc-probe-" + rand.Text()) }

func attemptOnSystem(Probe) (string, error) { return "", unix.ENOSYS }
