package work

import (
	"path/filepath"
	"slices"
	"strings"
)

// leftBehind is the folder for the names that svc gives to commits which a detached HEAD has left.
const leftBehind = "refs/detached/"

// readLeftBehind returns the commits from which a detached HEAD went elsewhere, by the reflog in a job's git folder.
func (s *scanner) readLeftBehind(gitDir string) (ids []string) {
	for _, line := range s.readLines(filepath.Join(gitDir, "logs/HEAD")) {
		_, move, _ := strings.Cut(line, "\tcheckout: moving from ")
		if from, _, _ := strings.Cut(move, " "); isID(from) {
			ids = append(ids, from)
		}
	}
	return ids
}

// nameLeftBehind adds a ref for each line of commits that only the reflog has, as they would go with the clone.
func (s *saver) nameLeftBehind(others []string) error {
	ids := s.scanner.readLeftBehind(s.folders.own)
	unnamed, err := s.git.readHistory(ids, slices.Concat(others, s.refs.ids()))
	covered := map[string]bool{}
	for _, id := range ids {
		unnamed.markAncestors(id, covered)
	}
	for _, id := range ids {
		if unnamed.has(id) && !covered[id] {
			s.refs.named[leftBehind+ShortID(id)] = ref{id: id, target: id}
		}
	}
	return err
}
