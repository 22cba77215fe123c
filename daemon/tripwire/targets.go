package tripwire

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"svc/daemon/watch"
	"svc/policy"
)

const (
	// Every watched folder counts against a limit that all of the user's programs share.
	maxFolders      = 20000
	maxGrantFolders = 2000
	// A short run should not pay for a search of its workspace. What changes meanwhile is found by the search.
	grantDelay = 300 * time.Millisecond
)

func (w *Wire) targets() []watch.Target {
	watched := w.Policy.Watched()
	var targets []watch.Target
	for _, path := range w.Canaries {
		targets = append(targets, watch.Target{Path: path})
	}
	tree := watch.Target{Depth: watch.Tree, Want: w.forbidden, Enter: w.enterForbidden, Limit: maxFolders}
	for _, tree.Path = range watched.Paths {
		targets = append(targets, tree)
		if filepath.Base(tree.Path) == "config" {
			w.forbidden(tree.Path) // notes what a git config holds before the job starts
		}
	}
	for _, path := range w.Extra {
		tree.Path = watch.Real(path)
		targets = append(targets, tree)
	}
	for _, root := range watched.Roots {
		targets = append(targets, watch.Target{
			Path: root, Depth: watch.Tree, Want: w.forbidden, Enter: w.enterGrant, Delay: grantDelay, Limit: maxGrantFolders,
		})
	}
	return append(targets, w.behindLinks(watched.Paths)...)
}

func (w *Wire) enterForbidden(dir string, _ bool) bool { return w.forbidden(dir) }

// enterGrant keeps away from the folders that jobs churn, since each change in a watched folder costs time.
func (w *Wire) enterGrant(dir string, fresh bool) bool {
	if policy.WithinAny(dir, w.ignored) {
		return false
	}
	if fresh || strings.Contains(dir, ".git/") {
		bulk := slices.Contains([]string{"objects", "refs", "logs", "lfs"}, filepath.Base(dir))
		return !bulk && w.Policy.DecideMove(dir).Access != policy.Write
	}
	return filepath.Base(dir) != "node_modules"
}

// behindLinks returns the real places of the user's files that are symlinks or lie below one, as dotfiles often do.
func (w *Wire) behindLinks(paths []string) (targets []watch.Target) {
	linked := map[string]bool{}
	var isLinked func(path string) bool
	isLinked = func(path string) bool {
		is, known := linked[path]
		if !known && path != w.Policy.Home && path != "/" {
			is = isLinked(filepath.Dir(path)) || isSymlink(path)
			linked[path] = is
		}
		return is
	}
	for _, path := range paths {
		inHome := policy.Within(path, w.Policy.Home) && !policy.Within(path, w.Policy.Dir)
		if inHome && isLinked(path) {
			targets = append(targets, watch.Target{
				Path: watch.Real(path), Depth: watch.Tree, Want: w.forbidden, Enter: w.enterForbidden, Limit: maxFolders,
			})
		}
	}
	return targets
}

func isSymlink(path string) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK
}
