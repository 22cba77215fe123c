package preset

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"
)

func matchesIn(dir, glob string, options ...doublestar.GlobOption) (paths []string) {
	names, _ := doublestar.Glob(anyNames(dir), glob, options...) // it was checked when it was read
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// anyNames is os.DirFS without its refusal of names that are not UTF-8, by which a glob would miss the logins there.
type anyNames string

func (d anyNames) path(name string) string { return filepath.Join(string(d), name) }

func (d anyNames) Open(name string) (fs.File, error)          { return os.Open(d.path(name)) }
func (d anyNames) Stat(name string) (fs.FileInfo, error)      { return os.Stat(d.path(name)) }
func (d anyNames) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(d.path(name)) }
