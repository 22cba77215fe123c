package policy

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"svc/internal/fsx"
)

// disk reads the machine's files.
type disk struct{ fsx.Resolver }

// ignoresCase tries the nearest existing name on path in the other letter case.
func ignoresCase(path string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		dir, name := filepath.Split(path)
		other := strings.Map(unicode.SimpleFold, name)
		if info, err := os.Lstat(path); err == nil && other != name {
			otherInfo, err := os.Lstat(dir + other)
			return err == nil && os.SameFile(info, otherInfo)
		}
	}
	return false
}

// MaxGitConfig is the size of the largest git config that svc reads.
const MaxGitConfig = 1 << 20

// read returns a small regular file that a job may have shaped, so it never waits on a FIFO. A device is empty.
func (d disk) read(path string) ([]byte, error) {
	at, err := d.Resolve(path)
	if err != nil || at.Mode&fs.ModeDevice != 0 {
		return nil, err
	}
	f, err := os.OpenFile(d.Root+at.Path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, errors.Unwrap(err) // callers name the file as the user knows it
	}
	defer f.Close()
	text, err := fsx.ReadSmallFile(f, MaxGitConfig)
	if errors.Is(err, fsx.ErrTooLarge) {
		return nil, errors.New("larger than 1 MB")
	}
	return text, cmp.Or(errors.Unwrap(err), err)
}

// listFolder returns up to limit entries, or all if limit is negative, in no order. Where there is no folder
// there are no entries.
func listFolder(path string, limit int) (entries []fs.DirEntry, err error) {
	err = readFolder(path, func(f *os.File) error {
		entries, err = f.ReadDir(limit)
		return err
	})
	return entries, err
}

func readFolder(path string, read func(*os.File) error) error {
	// O_NONBLOCK means nothing to a folder, and spares os four fcntl calls.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err == nil {
		defer f.Close()
		err = read(f)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// relativeTo reads path as git and the kernel read a pointer: from dir, unless it is absolute.
func relativeTo(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return fsx.Join(dir, path)
}
