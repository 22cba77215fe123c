package preset

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"svc/internal/fsx"
	"svc/internal/job"
	"svc/policy"
)

// cacheWalk finds the entries of the user's cache that its globs match.
type cacheWalk struct {
	job.Cache
	tools *Tools
	from  string
	found *cacheEntry
	left  int // below zero once there are too many
}

// addAll reports false if there are too many entries, and leaves a marker in $SVC_STATE that says so.
func (w *cacheWalk) addAll(marker string) bool {
	state := w.tools.state
	if info, err := state.Lstat(marker); err == nil && time.Since(info.ModTime()) < recountAfter {
		return false
	}
	_ = state.Remove(marker) // it is missing more often than not
	w.folder(".")
	if w.left < 0 && state.MkdirAll(filepath.Dir(marker), 0o700) == nil {
		_ = create(state, marker, nil) // without it, the next run counts again
	}
	return w.left >= 0
}

func (w *cacheWalk) folder(name string) {
	folder, _, err := fsx.RealPath(filepath.Join(w.from, name))
	if err != nil || !mayHoldMatch(w.Cache, name) {
		return
	}
	entries, _ := os.ReadDir(folder) // the tool would not find more either
	for _, e := range entries {
		w.entry(path.Join(name, e.Name()), fsx.Join(folder, e.Name()), e)
	}
}

// entry adds one entry, or what matches in it. place is its path with the folders above it resolved.
func (w *cacheWalk) entry(name, place string, e fs.DirEntry) {
	if w.left < 0 || matchesAny(w.Skip, name) {
		return
	}
	switch kind := w.kindOf(name, e); {
	case kind == asFolder && (e.IsDir() || (name == e.Name() && e.Type() == fs.ModeSymlink)):
		w.folder(name)
	case kind != asFolder && w.tools.policy.Decide(place).Access >= policy.Read:
		w.found.add(name, kind)
		w.left--
	case kind == asLink && e.IsDir(): // it may be closed only for a login in it
		w.folder(name)
	}
}

func (w *cacheWalk) kindOf(name string, e fs.DirEntry) entryKind {
	linksIt := func(glob string) bool {
		return (!e.IsDir() || !strings.Contains(glob, "**")) && doublestar.MatchUnvalidated(glob, name)
	}
	switch {
	case e.Type().IsRegular() && matchesAny(w.Databases, name):
		return asDatabase
	case e.Type().IsRegular() && matchesAny(w.Copy, name):
		return asCopy
	case e.IsDir() && matchesAny(w.GitObjects, name):
		return asAlternate
	case slices.ContainsFunc(w.Link, linksIt):
		return asLink
	}
	return asFolder
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// mayHoldMatch reports whether one of a cache's globs could match something below a folder.
func mayHoldMatch(c job.Cache, folder string) bool {
	names := strings.Split(folder, "/")
	return slices.ContainsFunc(c.Globs(), func(glob string) bool {
		parts := strings.Split(glob, "/")
		for i, name := range names {
			if folder == "." || parts[i] == "**" {
				return true
			}
			if i == len(parts)-1 || !doublestar.MatchUnvalidated(parts[i], name) {
				return false
			}
		}
		return true
	})
}
