package work

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The files with rules for how git takes in a work tree: those in a git folder, and the settings that name others.
var (
	infoFiles    = []string{"info/attributes", "info/exclude"}
	ruleFileKeys = []string{"core.attributesfile", "core.excludesfile"}
)

// readFileRules sets Filters, Withheld and Info. everywhere is the settings that a clone has by itself.
func (s *Source) readFileRules(g git, top string, theirs, everywhere config) (err error) {
	s.Filters, s.Info = theirs.spell("filter.lfs."), map[string][]byte{}
	for _, name := range infoFiles {
		text, err := readInFence(g.fence, filepath.Join(s.GitDir, name))
		if err != nil {
			return err
		}
		if len(text) > 0 {
			s.Info[name] = text
		}
	}
	for _, key := range ruleFileKeys {
		path, isSet := theirs.inForce(key)[key]
		if !isSet || path == everywhere.inForce(key)[key] {
			continue
		}
		if path != "" {
			if path, err = g.expandPath(path, top); err != nil {
				return err
			}
			if text, err := readInFence(g.fence, path); err != nil {
				return err
			} else if len(text) > 0 {
				s.ruleFiles = append(s.ruleFiles, path)
			}
		}
		s.Filters += configEntry(key, path)
	}
	s.Withheld, err = g.findWithheld(theirs, everywhere)
	return err
}

// findWithheld returns the filters, other than LFS, that are required in this repository and not the same in all.
func (g git) findWithheld(theirs, everywhere config) (names []string, err error) {
	for _, key := range slices.Sorted(maps.Keys(theirs.inForce("filter."))) {
		name, isRequirement := strings.CutSuffix(strings.TrimPrefix(key, "filter."), ".required")
		prefix := "filter." + name + "."
		if !isRequirement || name == "lfs" || maps.Equal(theirs.inForce(prefix), everywhere.inForce(prefix)) {
			continue
		}
		required, err := g.text("", "config", "--type=bool", key)
		if err != nil {
			return nil, err
		}
		if required == "true" {
			names = append(names, name)
		}
	}
	return names, nil
}

// standInFilter returns the settings that a clone has in place of a required filter, such as git-crypt's. The real one
// needs keys and programs that the clone lacks, and with none git would store plain text. The stand-in checks files
// out as they are stored, and takes in only content that git has already.
func standInFilter(name string) string {
	const clean = `git cat-file blob "$(git hash-object --stdin)" 2>/dev/null || ` +
		`{ echo "svc: this clone cannot store a change to" %f "without the filter that it requires" >&2; exit 1; }`
	prefix := "filter." + name + "."
	return configEntry(prefix+"smudge", "cat") + configEntry(prefix+"clean", clean) +
		configEntry(prefix+"required", "true")
}

// refreshWithoutFilters keeps unchanged files from passing for changes that cannot be saved.
//
// Git distrusts a file from the same second as the index and compares its content, which without the filter differs.
// Finer times can tell that none of those files was written after the index, and git may then trust it.
func (g git) refreshWithoutFilters(index string) error {
	info, err := os.Stat(index)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	tracked, err := g.text("", "ls-files", "-z")
	if err != nil {
		return err
	}
	written := info.ModTime()
	trusted := written.Truncate(time.Second).Add(time.Second)
	isInDoubt := func(name string) bool {
		file, err := os.Lstat(filepath.Join(g.dir, name))
		return err == nil && !file.ModTime().Before(written) && file.ModTime().Before(trusted)
	}
	if !slices.ContainsFunc(splitAt(tracked, 0), isInDoubt) {
		if err := os.Chtimes(index, trusted, trusted); err != nil {
			return err
		}
	}
	return g.run("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
}

// leaveOutFiltered returns the files that need none of the filters. The others stay in the clone, as gaps.
func (s *scanner) leaveOutFiltered(g git, names, filters []string) (rest []string, err error) {
	if len(filters) == 0 || len(names) == 0 {
		return names, nil
	}
	text, err := g.text(strings.Join(names, "\x00")+"\x00", "check-attr", "-z", "--stdin", "filter")
	for fields := strings.Split(text, "\x00"); len(fields) >= 3; fields = fields[3:] {
		if name, filter := fields[0], fields[2]; slices.Contains(filters, filter) {
			name = strings.TrimPrefix(filepath.Join(g.dir, name), s.dir+"/")
			s.gaps = append(s.gaps, name+" may be stored only through the filter "+filter)
		} else {
			rest = append(rest, name)
		}
	}
	return rest, err
}
