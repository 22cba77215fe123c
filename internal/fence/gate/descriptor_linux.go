package gate

import (
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"svc/internal/fsx"
)

// maxPath bounds the paths that the gate follows beyond PATH_MAX.
const maxPath = 16 * unix.PathMax

// inode identifies a file whatever its name.
type inode struct{ device, number uint64 }

func inodeOf(st *unix.Stat_t) inode { return inode{st.Dev, st.Ino} }

func inodeOfInfo(info fs.FileInfo) inode {
	st := info.Sys().(*syscall.Stat_t)
	return inode{st.Dev, st.Ino}
}

// viaProc names one of the gate's own descriptors, for the calls that take only a path.
func viaProc(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// folderPath returns the path of one of the caller's folders: a descriptor, or AT_FDCWD.
func (r *resolver) folderPath(c *call, dir int) (path string, err error) {
	var fd int
	if dir == unix.AT_FDCWD {
		if path, err = r.workingFolder(c); err != unix.ENAMETOOLONG {
			return path, err
		}
		fd, err = unix.Openat(r.proc, strconv.Itoa(c.tid)+"/cwd", pathFlags, 0)
	} else if path, err = r.folderText(c, dir); err == nil && path[0] == '/' {
		return path, nil
	} else { // it is no folder, its path is too long, or the caller's part of /proc is closed
		fd, err = r.duplicate(c, dir)
	}
	if err != nil {
		return "", err
	}
	defer closeFD(fd)
	if path, err = r.pathOf(fd, 0); err == nil && path[0] != '/' {
		err = unix.ENOTDIR
	}
	return path, err
}

// pathOf asks the kernel for a descriptor's path. Past PATH_MAX it looks for a folder's name in its parent.
func (r *resolver) pathOf(fd, lengthBelow int) (string, error) {
	path, err := r.readOwnLink(fd)
	if err != unix.ENAMETOOLONG || lengthBelow > maxPath {
		return path, err
	}
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil {
		return "", err
	}
	parent, parentErr := unix.Openat(fd, "..", pathFlags, 0)
	if parentErr != nil {
		return "", err
	}
	defer closeFD(parent)
	entries, _ := os.ReadDir(viaProc(parent))
	for _, e := range entries {
		if info, infoErr := e.Info(); infoErr == nil && inodeOfInfo(info) == inodeOf(&st) {
			path, err = r.pathOf(parent, lengthBelow+len(e.Name())+1)
			return fsx.Join(path, e.Name()), err
		}
	}
	return "", err
}

func (r *resolver) readOwnLink(fd int) (text string, err error) {
	if fd >= len(r.ownLinks) {
		return r.readlink(r.ownFDs, strconv.Itoa(fd))
	}
	if r.ownLinks[fd] <= 0 {
		if r.ownLinks[fd], err = unix.Openat(r.ownFDs, strconv.Itoa(fd), pathFlags|unix.O_NOFOLLOW, 0); err != nil {
			return "", err
		}
	}
	return r.readlink(r.ownLinks[fd], "")
}

// findDescriptor learns what one of the caller's descriptors is open on.
func (r *resolver) findDescriptor(c *call, fd int, at *resolvedPath) (err error) {
	if at.file, err = r.duplicate(c, fd); err != nil {
		return err
	}
	at.exists = true
	if at.path, at.unnamed, err = r.describe(at.file, &at.stat); err != nil {
		return err
	}
	return r.admit(c, at)
}

// describe returns the kernel's text for a descriptor, and whether that is no path to its file.
func (r *resolver) describe(fd int, st *unix.Stat_t) (text string, unnamed bool, err error) {
	if err := unix.Fstat(fd, st); err != nil {
		return "", false, err
	}
	text, err = r.pathOf(fd, 0)
	return text, err == nil && !leadsTo(text, st), err
}

// openUnnamed handles a link in /proc whose text is no path to its file, and reports whether it is one.
func (r *resolver) openUnnamed(link, text string, at *resolvedPath) bool {
	var st unix.Stat_t
	fd, err := unix.Open(link, pathFlags, 0)
	if err != nil {
		return false
	}
	if unix.Fstat(fd, &st) != nil || leadsTo(text, &st) {
		closeFD(fd)
		return false
	}
	at.file, at.stat, at.exists, at.unnamed = fd, st, true, true
	return true
}

// leadsTo reports whether the kernel's text for a descriptor is a path to it. It is not for a pipe,
// for a deleted file, nor for one that has left the job's mounts, which the kernel calls "/".
func leadsTo(text string, st *unix.Stat_t) bool {
	if text != "/" && !strings.HasSuffix(text, " (deleted)") {
		return text[0] == '/'
	}
	var named unix.Stat_t
	return unix.Lstat(text, &named) == nil && inodeOf(&named) == inodeOf(st)
}

// onHost opens a path of the real machine, following its symlinks, and returns where it led.
func (r *resolver) onHost(path string) (fd int, resolved string, err error) {
	how := unix.OpenHow{Flags: pathFlags, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	fd, err = unix.Openat2(r.host, path, &how)
	if err != nil {
		return 0, "", err
	}
	if resolved, err = r.pathOf(fd, 0); err != nil {
		closeFD(fd)
	}
	return fd, resolved, err
}
