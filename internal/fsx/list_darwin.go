package fsx

import (
	"io/fs"
	"os"
)

// List returns the entries of an open folder, in no order, up to the first error.
func List(folder *os.File) (entries []Listed, err error) {
	read, err := folder.ReadDir(-1)
	for _, e := range read {
		entries = append(entries, Listed{Name: e.Name(), Type: e.Type() & (fs.ModeDir | fs.ModeSymlink)})
	}
	return entries, err
}
