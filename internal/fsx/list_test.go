package fsx

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func TestListGivesEachEntryOnceWithItsType(t *testing.T) {
	dir := t.TempDir()
	want := map[string]fs.FileMode{"folder": fs.ModeDir, "link": fs.ModeSymlink}
	err := errors.Join(os.Mkdir(filepath.Join(dir, "folder"), 0o700), os.Symlink("folder", filepath.Join(dir, "link")))
	for i := range 400 { // more than one read returns
		name := fmt.Sprintf("%0200d", i)
		want[name] = 0
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	folder, openErr := os.Open(dir)
	if err = errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	entries, err := List(folder)
	got := map[string]fs.FileMode{}
	for _, e := range entries {
		got[e.Name] = e.Type
	}
	if err != nil || len(entries) != len(want) || !maps.Equal(got, want) {
		t.Errorf("%d entries, %d names, error %v; want %d", len(entries), len(got), err, len(want))
	}
}
