package policy

import (
	"os"
	"slices"
	"strings"
)

// DataVolume is where a Mac mounts the volume that firmlinks such as /Users lead into.
const DataVolume = "/System/Volumes/Data"

// withoutFirmlink gives a folder of the data volume its usual name, the only one that Seatbelt matches.
func withoutFirmlink(path, volume string) string {
	usual, onVolume := strings.CutPrefix(path, volume)
	if !onVolume || !strings.HasPrefix(usual, "/") {
		return path
	}
	here, _ := os.Lstat(path)
	if there, err := os.Lstat(usual); err != nil || !os.SameFile(here, there) {
		return path
	}
	return usual
}

// implyKeychain opens the files that go with macos = ["keychain"].
func (r *resolver) implyKeychain() {
	if r.OS == "darwin" && slices.Contains(r.MacOS, "keychain") {
		for _, path := range []string{Join(r.Home, "Library/Keychains"), "/Library/Keychains", "/private/var/db/mds"} {
			r.imply(path, "macos keychain", true)
		}
	}
}

// holderFinder returns what fills Holders from a survey. Seatbelt never looks inside a folder that is renamed,
// so one of these could otherwise be moved to scratch, where no rule follows what it holds.
func (r *resolver) holderFinder() func(dir, name string) {
	globs := slices.DeleteFunc(slices.Clone(r.Rules), func(rule Rule) bool { return rule.Glob == "" })
	return func(dir, name string) {
		if n := len(r.Holders); n > 0 && r.Holders[n-1] == dir {
			return
		}
		path := Join(dir, name)
		c := r.classifyName(path)
		guarded := c.protected != nil || c.gitPointer || slices.ContainsFunc(globs, func(rule Rule) bool { return rule.match(path) >= 0 })
		if guarded && r.Decide(dir).Access == Write && (r.Decide(path).Access != Write || r.DecideMove(path).Key == KeyProtected) {
			r.Holders = append(r.Holders, dir)
		}
	}
}
