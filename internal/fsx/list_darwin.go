package fsx

import (
	"io/fs"
	"os"
)

// List calls visit for each entry of an open folder, in no order.
func List(folder *os.File, visit func(Listed)) error {
	entries, err := folder.ReadDir(-1)
	for _, e := range entries {
		visit(Listed{Name: e.Name(), Type: e.Type() & (fs.ModeDir | fs.ModeSymlink)})
	}
	return err
}
