package allow

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"svc/internal/denial"
	"svc/internal/fsx"
	"svc/policy"
	"svc/policy/grant"
)

// manyInFolder is how many entries of one folder are granted as that folder.
const manyInFolder = 3

var (
	// listers open a folder for what it holds, not to pass through it.
	listers           = []string{"ls", "find", "du", "grep", "tar", "zip", "cp", "rsync", "git"}
	libraryFolders    = []string{"lib", "libs", "libexec", "include"}
	libraryExtensions = []string{".sh", ".bash", ".zsh", ".py", ".rb", ".pm", ".js", ".mjs", ".cjs", ".so", ".dylib"}
)

// narrowest chooses between a path, the whole that it is part of, and its folder. A grant must also hold for
// tomorrow's run.
func (p proposer) narrowest(d denial.Denial, key string) answer {
	if whole, ok := p.repository(d, key); ok {
		return whole
	}
	path, folder := d.Path, filepath.Dir(d.Path)
	info, err := os.Stat(path)
	exists := err == nil
	if (!exists || info.IsDir()) && p.isBroad(path, key) {
		why := "that folder is too wide to propose; grant what it needs there with --" + key
		return answer{why: why, tooWide: true}
	}
	if packages := packagesFolderOf(path); packages != "" && key == KeyRead {
		return answer{key: key, value: packages}
	}
	if above := p.folderAboveOneOff(path); above != "" {
		if p.mayWidenTo(above, key) {
			return answer{key: key, value: above}
		}
		return refuse("that name will differ next time, and its folder is too wide or may hold credentials; " +
			"move the job's files to a folder of their own")
	}
	if why, secret := grant.MayHoldSecrets(path); secret {
		why += "; give the job one [secrets] entry instead, or if you mean it, grant it with --" + key
		return answer{why: why, tooWide: exists && info.IsDir()}
	}
	if place := p.placeSearched(path, key); place != "" {
		return answer{key: key, value: place}
	}
	if !exists && !fsx.Exists(folder) && key == KeyWrite && p.mayWidenTo(folder, key) && !p.scope.IsShared(folder) {
		return p.narrowest(denial.Denial{Op: denial.Mkdir, Path: folder}, key) // the job has to make that first
	}
	database := databaseFiles(path)
	var wantsFolder bool
	switch {
	case database != nil:
		wantsFolder = true
	case exists && info.IsDir():
	case d.Op == denial.Mkdir:
		wantsFolder = p.cameUpWith(filepath.Base(path))
	case key == KeyRead:
		wantsFolder = exists && isLibrary(path)
	default:
		// A new file, or one that is replaced or removed, is seldom the only name that the job needs there.
		wantsFolder = !exists || d.Op == denial.Rename || d.Op == denial.Delete || countDigits(filepath.Base(path)) >= 3
	}
	if wantsFolder && p.mayWidenTo(folder, key) {
		return answer{key: key, value: folder}
	}
	return answer{key: key, value: path, beside: slices.DeleteFunc(database, p.isOffLimits)}
}

// placeSearched returns the folder that the job's file lets it read, if the job found a path there and would change
// it. The next run will find others.
func (p proposer) placeSearched(path, key string) string {
	place := p.readGrantOf(path)
	if key != KeyWrite || place == "" || place == path || !p.mayWidenTo(place, key) {
		return ""
	}
	first, _, _ := strings.Cut(strings.TrimPrefix(path, place+"/"), "/")
	if !p.cameUpWith(first) {
		return ""
	}
	return place
}

// readGrantOf returns the entry of read in the job's own file that opens a path, or "".
func (p proposer) readGrantOf(path string) string {
	if v := p.Policy.Decide(path); v.Key == policy.KeyRead && v.Origin.Kind == policy.FromJobFile {
		return v.Subject
	}
	return ""
}

// isOffLimits reports whether a path that the job has not asked for must not be granted along with one that it has.
func (p proposer) isOffLimits(path string) bool {
	target := fsx.Real(path)
	isLink := target != fsx.Join(fsx.Real(filepath.Dir(path)), filepath.Base(path))
	return isLink || p.forbidden(path, target, policy.Write) != "" || mayHoldSecrets(path)
}

// isBroad reports whether granting a folder would give far more than one job's files.
func (p proposer) isBroad(typed, key string) bool {
	folder, _, _ := fsx.RealPath(typed) // the scope takes a loop for broad
	holds := func(path string) bool { return fsx.Within(path, folder) }
	return p.scope.IsBroad(typed) || holds(p.Policy.Dir) ||
		(key == KeyWrite && slices.ContainsFunc(p.programFolders, holds))
}

// mayWidenTo reports whether a folder may be proposed instead of some of its entries.
func (p proposer) mayWidenTo(folder, key string) bool {
	return !p.isBroad(folder, key) && !mayHoldSecrets(folder)
}

func mayHoldSecrets(folder string) bool {
	_, may := grant.MayHoldSecrets(folder)
	return may
}

// collapseToFolders replaces the grants for many files of one folder by that folder.
func (p proposer) collapseToFolders(grants []Grant) []Grant {
	type group struct{ key, folder string }
	members := map[group][]int{}
	for i, g := range grants {
		if g.isPath() {
			in := group{g.Key, filepath.Dir(g.Value)}
			members[in] = append(members[in], i)
		}
	}
	for in, indexes := range members {
		if len(indexes) < manyInFolder || !p.mayWidenTo(in.folder, in.key) {
			continue
		}
		for _, i := range indexes {
			if info, err := os.Stat(grants[i].Value); err == nil && !info.IsDir() {
				grants[i].Value = in.folder
			}
		}
	}
	return grants
}

// isOnTheWay reports whether a job only met a closed folder on its way to one of the attempts, as mkdir -p and cd do.
func isOnTheWay(d denial.Denial, attempts []denial.Denial) bool {
	mayBePassing := d.Op == denial.Mkdir || (d.Op == denial.Read && !isByLister(d))
	goesOn := func(other denial.Denial) bool { return strings.HasPrefix(other.Path, d.Path+"/") }
	if !mayBePassing || !slices.ContainsFunc(attempts, goesOn) {
		return false
	}
	// A folder that the job would make anew is its own, with whatever it puts there.
	_, err := os.Stat(d.Path)
	return err == nil
}

// isLibrary reports whether a file is code that will load its neighbours.
func isLibrary(path string) bool {
	return slices.Contains(libraryFolders, filepath.Base(filepath.Dir(path))) ||
		slices.Contains(libraryExtensions, filepath.Ext(path))
}

func isByLister(d denial.Denial) bool { return slices.Contains(listers, filepath.Base(d.Program)) }
