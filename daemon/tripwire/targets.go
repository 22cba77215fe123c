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
	// Seatbelt does not look inside a folder that the job moves in, and FSEvents covers it at no cost.
	if fresh && w.Policy.OS != "darwin" || strings.Contains(dir, ".git/") {
		bulk := slices.Contains([]string{"objects", "refs", "logs", "lfs"}, filepath.Base(dir))
		return !bulk && w.Policy.DecideMove(dir).Access != policy.Write
	}
	return filepath.Base(dir) != "node_modules"
}

// behindLinks returns the real places of the user's files that are symlinks or lie below one, as dotfiles often do.
func (w *Wire) behindLinks(paths []string) (targets []watch.Target) {
	const plain, missing, linked = 1, 2, 3
	kinds := map[string]int{w.Policy.Home: plain}
	var kindOf func(path string) int
	kindOf = func(path string) int {
		kind := kinds[path]
		if kind != 0 {
			return kind
		}
		if kind = kindOf(filepath.Dir(path)); kind == plain {
			var stat unix.Stat_t
			if unix.Lstat(path, &stat) != nil {
				kind = missing
			} else if stat.Mode&unix.S_IFMT == unix.S_IFLNK {
				kind = linked
			}
		}
		kinds[path] = kind
		return kind
	}
	for _, path := range paths {
		inHome := policy.Within(path, w.Policy.Home) && !policy.Within(path, w.Policy.Dir)
		if inHome && kindOf(path) == linked {
			targets = append(targets, watch.Target{
				Path: watch.Real(path), Depth: watch.Tree, Want: w.forbidden, Enter: w.enterForbidden, Limit: maxFolders,
			})
		}
	}
	return targets
}
