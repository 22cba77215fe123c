package preset

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"svc/internal/fsx"
	"svc/internal/job"
)

// A job's cache is its own, so that it cannot plant code in the user's. So that it need not fetch everything again,
// the user's entries appear in it as symlinks, which the job can read and remove but not write through.

const (
	// maxCacheEntries bounds the time and the disk that one cache costs each job.
	maxCacheEntries = 20_000
	// maxBesideLocks is the bound where a lock file finds what matters most anyway.
	maxBesideLocks = 2000
	// maxGranted is as many entries of one cache as a Seatbelt profile has room for.
	maxGranted = 100
	// tooLargeFile marks a job's cache whose original was past that, for wrappers and so as not to count at each run.
	tooLargeFile = ".svc-too-large"
	recountAfter = 24 * time.Hour
)

// entryKind is how an entry of the user's cache appears in the job's.
type entryKind int

const (
	asFolder entryKind = iota
	asLink
	asCopy
	asDatabase
	asAlternate
	// asGranted is a folder that the job was granted for writing by name, and so uses in place of its own.
	asGranted
)

// cacheEntry is a node of the tree that a job's cache is to show.
type cacheEntry struct {
	kind     entryKind
	children map[string]*cacheEntry
}

func (e *cacheEntry) add(name string, kind entryKind) {
	for part := range strings.SplitSeq(name, "/") {
		if e.kind != asFolder {
			return
		}
		if e.children == nil {
			e.children = map[string]*cacheEntry{}
		}
		if e.children[part] == nil {
			e.children[part] = &cacheEntry{}
		}
		e = e.children[part]
	}
	*e = cacheEntry{kind: kind}
}

// foldersToRead returns the parts of the user's cache that its globs can match. A login may lie beside them.
func foldersToRead(c job.Cache) (folders []string) {
	from := firstExisting(c.From)
	if from == "" {
		return nil
	}
	takesAll := func(glob string) bool { return slices.Contains([]string{"*", "**"}, firstPart(glob)) }
	if !c.OneByOne && slices.ContainsFunc(c.Globs(), takesAll) {
		return []string{from}
	}
	for _, glob := range c.Globs() {
		switch first := firstPart(glob); {
		case c.OneByOne && hasWildcard(glob), !doublestar.ValidatePattern(first):
			folders = append(folders, newest(matchesIn(from, glob))...)
		case hasWildcard(first):
			folders = append(folders, topMatches(from, first)...)
		default:
			folders = append(folders, filepath.Join(from, fixedPart(glob)))
		}
		if !hasWildcard(glob) && slices.Contains(c.Databases, glob) {
			folders = append(folders, filepath.Join(from, glob+"-wal"))
		}
	}
	return fsx.Outermost(folders)
}

func firstPart(glob string) string {
	first, _, _ := strings.Cut(glob, "/")
	return first
}

// fixedPart returns a glob's folders before its first wildcard, or all of it if it has none.
func fixedPart(glob string) string {
	if hasWildcard(glob) {
		glob, _ = doublestar.SplitPattern(glob)
	}
	return glob
}

// topMatches returns the entries of dir that match, or dir itself if they are too many and it has no others.
func topMatches(dir, glob string) []string {
	paths := matchesIn(dir, glob)
	if len(paths) > maxGranted && len(paths) == len(matchesIn(dir, "*")) {
		return []string{dir}
	}
	return newest(paths)
}

func newest(paths []string) []string {
	if len(paths) <= maxGranted {
		return paths
	}
	changed := map[string]int64{}
	for _, path := range paths {
		changed[path] = fsx.StampOf(path).Changed
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(changed[b], changed[a]) })
	return paths[:maxGranted]
}

// showCache brings the job's folder own up to date with the user's cache. The tool can do without, so a fault only
// leaves a trace.
func (t *Tools) showCache(own string, c job.Cache) {
	from := firstExisting(c.From)
	name, err := filepath.Rel(t.state.Name(), own)
	if _, missing := t.state.Lstat(name); from == "" && missing != nil {
		return
	}
	wanted := &cacheEntry{}
	if from != "" {
		wanted = t.chooseEntries(from, name, c)
		setDefaults(t.plan, c.Env)
	}
	if err == nil {
		err = t.inState(own, func(name string) error {
			return (&cacheSync{Tools: t, cache: c}).run(name, from, wanted)
		})
	}
	if err != nil {
		t.noteHidden(from, "cannot be shown in the job's own cache: "+err.Error())
	}
}

// chooseEntries returns what the job's cache, at name in $SVC_STATE, is to show of from.
func (t *Tools) chooseEntries(from, name string, c job.Cache) *cacheEntry {
	granted := t.grantedForWriting(from)
	if slices.Contains(granted, ".") {
		return &cacheEntry{kind: asGranted}
	}
	walk := cacheWalk{Cache: c, tools: t, from: from, found: &cacheEntry{}, left: maxCacheEntries}
	if len(c.Locks) > 0 {
		walk.left = maxBesideLocks
	}
	if c.LockedOnly {
		walk.addLocked()
	} else if !walk.addAll(filepath.Join(name, tooLargeFile)) {
		t.noteHidden(from, "too large to link whole, so the job has at most what a lock file names")
		walk.found = &cacheEntry{}
		walk.addLocked()
	}
	for _, folder := range granted {
		walk.found.add(folder, asGranted)
	}
	return walk.found
}

// grantedForWriting returns the folders in from, relative to it, that the job has under write.
func (t *Tools) grantedForWriting(from string) (folders []string) {
	for _, layer := range t.plan.Layers {
		for _, grant := range layer.Write {
			if info, err := os.Stat(grant); fsx.Within(grant, from) && err == nil && info.IsDir() {
				folder, _ := filepath.Rel(from, grant)
				folders = append(folders, folder)
			}
		}
	}
	return folders
}
