package fsx

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// List returns the entries of an open folder, in no order, up to the first error. It is nearly twice as fast as
// os.ReadDir, which allocates for each entry and leaves out its number.
func List(folder *os.File) (entries []Listed, err error) {
	const lengthAt, kindAt, nameAt, shortestEntry = 16, 18, 19, 24 // in struct linux_dirent64
	var buffer [32 << 10]byte
	for fd := int(folder.Fd()); ; {
		n, err := unix.Getdents(fd, buffer[:])
		if err == unix.EINTR {
			continue
		} else if err != nil {
			return entries, &fs.PathError{Op: "list", Path: folder.Name(), Err: err}
		} else if n == 0 {
			return entries, nil
		}
		text := string(buffer[:n]) // one allocation for all the names
		entries = slices.Grow(entries, n/shortestEntry)
		for at := 0; at < n; at += int(binary.NativeEndian.Uint16(buffer[at+lengthAt:])) {
			name, _, _ := strings.Cut(text[at+nameAt:], "\x00")
			if name == "." || name == ".." {
				continue
			}
			kind, err := typeOf(fd, name, buffer[at+kindAt])
			if err == nil {
				number := binary.NativeEndian.Uint64(buffer[at:])
				entries = append(entries, Listed{Name: name, Type: kind, Inode: number})
			} else if !errors.Is(err, unix.ENOENT) {
				return entries, &fs.PathError{Op: "lstat", Path: Join(folder.Name(), name), Err: err}
			}
		}
	}
}

// typeOf asks the entry itself if its file system does not list kinds.
func typeOf(folder int, name string, listed uint8) (fs.FileMode, error) {
	const kindShift = 12 // from a listed kind to the format bits of a mode
	format := uint32(listed) << kindShift
	if listed == unix.DT_UNKNOWN {
		var st unix.Stat_t
		if err := unix.Fstatat(folder, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return 0, err
		}
		format = st.Mode & unix.S_IFMT
	}
	switch format {
	case unix.S_IFDIR:
		return fs.ModeDir, nil
	case unix.S_IFLNK:
		return fs.ModeSymlink, nil
	}
	return 0, nil
}
