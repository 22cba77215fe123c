package gitconfig

import (
	"fmt"
	"slices"
	"strings"
)

// CheckChange returns an error unless old and updated differ only in keys that are known to run nothing.
func CheckChange(old, updated []byte) error {
	before, err := Parse(old)
	if err != nil {
		return err
	}
	after, err := Parse(updated)
	if err != nil {
		return err
	}
	before, after = slices.DeleteFunc(before, isInert), slices.DeleteFunc(after, isInert)
	for i := range max(len(before), len(after)) {
		if i >= len(before) || i >= len(after) || before[i] != after[i] {
			changed := before
			if len(after) >= len(before) {
				changed = after
			}
			return fmt.Errorf("%s is not known to be inert", changed[i].Name())
		}
	}
	return nil
}

func isInert(e Entry) bool {
	if !slices.Contains(strings.Fields(inertKeys(e.Section, e.Subsection != "")), e.Key) {
		return false
	}
	switch e.Key {
	case "url", "pushurl", "remote", "pushremote", "pushdefault", "partialclone":
		return isPlainRemote(e.Value)
	}
	return true
}

func inertKeys(section string, named bool) string {
	if named {
		switch section {
		case "remote":
			return "url pushurl fetch push tagopt prune prunetags mirror promisor partialclonefilter skipdefaultupdate gh-resolved"
		case "branch":
			return "remote pushremote merge rebase description gh-merge-base vscode-merge-base"
		case "submodule":
			return "url active branch"
		case "lfs":
			return "access locksverify"
		}
		return ""
	}
	switch section {
	case "core":
		return "repositoryformatversion filemode bare logallrefupdates symlinks ignorecase precomposeunicode " +
			"autocrlf eol safecrlf quotepath abbrev compression sparsecheckout sparsecheckoutcone untrackedcache longpaths"
	case "user", "author", "committer":
		return "name email useconfigonly"
	case "extensions":
		return "objectformat refstorage partialclone worktreeconfig"
	case "remote":
		return "pushdefault"
	case "branch":
		return "autosetupmerge autosetuprebase sort"
	case "push":
		return "default autosetupremote followtags"
	case "pull":
		return "rebase ff"
	case "fetch":
		return "prune prunetags"
	case "merge":
		return "ff conflictstyle"
	case "rebase":
		return "autostash autosquash"
	case "rerere":
		return "enabled autoupdate"
	case "diff":
		return "renames renamelimit algorithm"
	case "index":
		return "sparse version"
	case "commit", "tag":
		return "gpgsign"
	case "init":
		return "defaultbranch"
	case "gc", "maintenance":
		return "auto autodetach"
	case "submodule":
		return "active"
	case "lfs":
		return "repositoryformatversion"
	case "color":
		return "ui"
	case "advice":
		return "detachedhead"
	}
	return ""
}

// isPlainRemote rules out the addresses that name a helper program (ext::, or an unknown scheme) or pass for an option.
func isPlainRemote(address string) bool {
	scheme, rest, hasScheme := strings.Cut(address, "://")
	helper, _, hasHelper := strings.Cut(address, "::")
	if hasHelper && !strings.ContainsAny(helper, "/[") || strings.HasPrefix(address, "-") || strings.HasPrefix(rest, "-") {
		return false
	}
	return !hasScheme || slices.Contains([]string{"https", "http", "ssh", "git", "file", "git+ssh"}, scheme)
}
