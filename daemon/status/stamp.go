package status

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// stamp differs whenever a file, or a folder's list of names, has changed. It is zero for one that does not exist.
type stamp struct {
	inode, size int64
	changed     int64 // the ctime, which unlike the mtime cannot be set back
}

// unknown is the stamp of what must be read every time.
var unknown = stamp{inode: -1}

func stampOf(path string) stamp { return stampAt(unix.AT_FDCWD, path) }

// folder stamps its entries without walking its own path each time.
type folder struct {
	fd  int
	err error
}

func openFolder(path string) folder {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	return folder{fd, err}
}

func (f folder) stamp(name string) stamp {
	if errors.Is(f.err, unix.ENOENT) {
		return stamp{}
	} else if f.err != nil {
		return unknown
	}
	return stampAt(f.fd, name)
}

func (f folder) close() {
	if f.err == nil {
		_ = unix.Close(f.fd)
	}
}

func stampAt(dir int, name string) stamp {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, name, &stat, 0); errors.Is(err, unix.ENOENT) {
		return stamp{}
	} else if err != nil {
		return unknown
	}
	return stamp{int64(stat.Ino), stat.Size, stat.Ctim.Nano()}
}

// settledBy reports whether any change after moment would give another stamp. File times tick coarsely,
// so a second change can hide in the tick of the first.
func (s stamp) settledBy(moment time.Time) bool {
	tick := 25 * time.Millisecond
	if s.changed%int64(10*time.Millisecond) == 0 {
		tick = 2 * time.Second // a filesystem with whole seconds
	}
	return s != unknown && s.changed < moment.Add(-tick).UnixNano()
}
