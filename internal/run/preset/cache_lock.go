package preset

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"svc/internal/fsx"
	"svc/internal/job"
)

const (
	maxLockFile = 32 << 20
	// maxLockedEntries is more than maxCacheEntries, since the job needs all of these.
	maxLockedEntries = 100_000
)

// addLocked finds the entries that the project's lock files name, however large the cache is.
func (w *cacheWalk) addLocked() {
	w.left = maxLockedEntries
	for _, name := range w.Locks {
		for _, folder := range w.tools.project.folders[name] {
			entries := entriesInLock(w.LockFormat, w.tools.readLock(fsx.Join(folder, name)))
			for _, entry := range entries[:min(len(entries), maxLockedEntries)] {
				w.addMatches(entry)
			}
		}
	}
}

// readLock returns the text of a file that the job may read, or "". The tool will say what is wrong with it.
func (t *Tools) readLock(path string) string {
	file, err := t.files.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	if !t.files.MayRead(file) {
		return ""
	}
	text, _ := fsx.ReadSmallFile(file, maxLockFile)
	return string(text)
}

// addMatches adds what a glob matches. Where that is a symlink to a folder of the cache, it adds that folder too.
func (w *cacheWalk) addMatches(glob string) {
	names, _ := fs.Glob(os.DirFS(w.from), glob) // a bad glob matches nothing
	for _, name := range names {
		path := filepath.Join(w.from, name)
		info, err := os.Lstat(path)
		if err != nil || w.left < 0 {
			continue
		}
		w.entry(name, fsx.Join(fsx.Real(filepath.Dir(path)), info.Name()), fs.FileInfoToDirEntry(info))
		if info.Mode().Type() == fs.ModeSymlink {
			target, err := filepath.Rel(fsx.Real(w.from), fsx.Real(path))
			if err == nil && filepath.IsLocal(target) {
				w.folder(target)
			}
		}
	}
}

// entriesInLock returns globs of paths inside a cache. A job may have written the text.
func entriesInLock(format job.LockFormat, text string) (entries []string) {
	switch format {
	case job.UVLock:
		for _, match := range lockedPackages(text) {
			wheels := match[1] + "/" + match[2] + "-*"
			entries = append(entries, "wheels-v*/pypi/"+wheels, "wheels-v*/index/*/"+wheels)
		}
	case job.CargoLock:
		entries = append(entries, "registry/index/*/config.json")
		for _, match := range lockedPackages(text) {
			entries = append(entries, "registry/cache/*/"+match[1]+"-"+match[2]+".crate",
				"registry/index/*/.cache/"+cargoIndexPath(strings.ToLower(match[1])))
		}
		sources := regexp.MustCompile(`(?m)^source = "git\+[^"?#]*/([\w.-]+?)(?:\.git)?/?[?#]`)
		for _, match := range sources.FindAllStringSubmatch(text, -1) {
			entries = append(entries, "git/*/"+match[1]+"-*", "git/*/"+strings.ToLower(match[1])+"-*")
		}
	case job.NPMLock:
		for _, match := range regexp.MustCompile(`sha512-([A-Za-z0-9+/]{86}==)`).FindAllStringSubmatch(text, -1) {
			digest, _ := base64.StdEncoding.DecodeString(match[1]) // the pattern has checked it
			name := hex.EncodeToString(digest)
			entries = append(entries, "_cacache/content-v2/sha512/"+name[:2]+"/"+name[2:4]+"/"+name[4:])
		}
	case job.GoSum:
		for line := range strings.Lines(text) {
			fields := strings.Fields(line)
			if len(fields) != 3 {
				continue
			}
			version, isModOnly := strings.CutSuffix(fields[1], "/go.mod")
			name := escapeCapitals(fields[0] + "/@v/" + version)
			if !fs.ValidPath(name) || hasWildcard(name) {
				continue
			}
			if isModOnly {
				entries = append(entries, name+".mod", name+".info")
			} else {
				entries = append(entries, name+".zip")
			}
		}
	}
	return entries
}

// lockedPackages finds each name and version in a lock file of cargo's or uv's.
func lockedPackages(text string) [][]string {
	return regexp.MustCompile(`(?m)^name = "([\w-]+)"\r?\nversion = "([\w.+!-]+)"`).FindAllStringSubmatch(text, -1)
}

func cargoIndexPath(name string) string {
	switch len(name) {
	case 1, 2:
		return fmt.Sprint(len(name), "/", name)
	case 3:
		return "3/" + name[:1] + "/" + name
	}
	return name[:2] + "/" + name[2:4] + "/" + name
}

// escapeCapitals spells a module as Go's cache does, for disks that ignore letter case.
func escapeCapitals(name string) string {
	var escaped strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			escaped.WriteByte('!')
		}
		escaped.WriteRune(unicode.ToLower(r))
	}
	return escaped.String()
}
