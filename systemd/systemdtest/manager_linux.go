// Package systemdtest starts a real systemd user manager for a test, also where systemd is not pid 1.
package systemdtest

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const cgroups = "/sys/fs/cgroup"

// Start runs a manager for the folder home, as that folder's owner, until the test ends.
// It returns the value of XDG_RUNTIME_DIR by which clients find it. It needs root.
func Start(t testing.TB, home string) (runtimeDir string) {
	t.Helper()
	if os.Getuid() != 0 {
		t.Skip("giving systemd a cgroup needs root")
	}
	var owner unix.Stat_t
	must(t, unix.Stat(home, &owner))
	// Not t.TempDir: a socket's path must be short.
	runtimeDir, err := os.MkdirTemp("", "svc-systemd-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(runtimeDir) })
	must(t, os.Chown(runtimeDir, int(owner.Uid), int(owner.Gid)))

	manager := exec.Command("/lib/systemd/systemd", "--user")
	manager.Dir = home
	manager.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin", "XDG_RUNTIME_DIR=" + runtimeDir}
	manager.SysProcAttr = &syscall.SysProcAttr{
		Credential: &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid},
		Pdeathsig:  syscall.SIGTERM,
		Setsid:     true,
	}
	stop, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		// The thread gets mounts of its own, so it is never unlocked and dies with this goroutine.
		runtime.LockOSThread()
		ended <- serve(manager, filepath.Base(runtimeDir), stop)
		close(ended)
	}()
	t.Cleanup(func() {
		close(stop)
		must(t, <-ended)
	})

	for deadline := time.After(time.Minute); !answers(manager); {
		select {
		case err := <-ended:
			t.Fatalf("cannot start systemd: %v", err)
		case <-deadline:
			t.Fatal("systemd does not answer")
		case <-time.After(50 * time.Millisecond):
		}
	}
	return runtimeDir
}

func answers(manager *exec.Cmd) bool {
	ask := exec.Command("systemctl", "--user", "is-active", "--quiet", "default.target")
	ask.Env = manager.Env
	ask.SysProcAttr = &syscall.SysProcAttr{Credential: manager.SysProcAttr.Credential}
	return ask.Run() == nil
}

// serve runs the manager in a new cgroup below the caller's, until stop is closed.
func serve(manager *exec.Cmd, name string, stop <-chan struct{}) (err error) {
	if err := seemBooted(); err != nil {
		return err
	}
	group := filepath.Join(cgroups, name)
	if err := os.Mkdir(group, 0o755); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, removeGroup(group)) }()
	for _, file := range []string{".", "cgroup.procs", "cgroup.subtree_control"} {
		if err := os.Chown(filepath.Join(group, file), int(manager.SysProcAttr.Credential.Uid), -1); err != nil {
			return err
		}
	}
	folder, err := os.Open(group)
	if err != nil {
		return err
	}
	defer folder.Close()
	manager.SysProcAttr.UseCgroupFD, manager.SysProcAttr.CgroupFD = true, int(folder.Fd())
	if err := manager.Start(); err != nil {
		return err
	}
	<-stop
	return errors.Join(manager.Process.Signal(syscall.SIGTERM), manager.Wait())
}

// seemBooted gives this thread the /run and the cgroup tree that systemd expects. Nobody else sees them.
func seemBooted() error {
	if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	// The tmpfs comes first because cgroup2 cannot be mounted right on top of itself.
	for _, m := range [][2]string{{"tmpfs", "/run"}, {"tmpfs", cgroups}, {"cgroup2", cgroups}} {
		if err := unix.Mount(m[0], m[1], m[0], 0, ""); err != nil {
			return &fs.PathError{Op: "mount", Path: m[1], Err: err}
		}
	}
	return os.MkdirAll("/run/systemd/system", 0o755)
}

// removeGroup removes a cgroup from the leaves up. Its files cannot be unlinked, which rules out os.RemoveAll.
func removeGroup(group string) error {
	var folders []string
	err := filepath.WalkDir(group, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			folders = append(folders, path)
		}
		return err
	})
	for _, folder := range slices.Backward(folders) {
		err = errors.Join(err, os.Remove(folder))
	}
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
