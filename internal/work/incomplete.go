package work

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"svc/internal/fsx"
)

// readCuts finds where the job's shallow fetches have cut history short, and lets svc's repository stop there too.
// The job's own list says too much: the user may have the parents of a commit on it.
func (s *scanner) readCuts(r *scanned) error {
	listed := slices.DeleteFunc(s.readLines(filepath.Join(r.folders.common, "shallow")), isNoID)
	if len(listed) == 0 {
		return nil
	}
	commits, err := r.git.revList(listed, nil, "--no-walk", "--parents")
	if err != nil {
		return err
	}
	parentsOf := parseHistory(commits)
	present, err := r.git.present(slices.Concat(slices.Collect(maps.Values(parentsOf))...))
	if err != nil {
		return err
	}
	for id, parents := range parentsOf {
		if slices.ContainsFunc(parents, func(parent string) bool { return !slices.Contains(present, parent) }) {
			r.cuts = append(r.cuts, id)
		}
	}
	if len(r.cuts) == 0 {
		return nil
	}
	file, err := fsx.Open(filepath.Join(r.gitDir, "shallow"), os.O_WRONLY|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, revisions(r.cuts, nil))
	return errors.Join(err, file.Close())
}

// isComplete reports whether the clone and the user's repository have all the objects that ids lead to.
func (s *saver) isComplete(ids ...string) (bool, error) {
	objects, err := s.git.revList(ids, s.known, "--objects", "--no-object-names")
	if gitRefused(err) {
		return false, nil
	}
	return !slices.ContainsFunc(s.cuts, func(id string) bool { return slices.Contains(objects, id) }), err
}

// replaceIncomplete deals with the tips that rest on a shallow or partial fetch, which no complete repository can take.
// Each becomes one commit of its files on the starting point, and a gap, since only the clone has its commits.
func (s *saver) replaceIncomplete() error {
	if complete, err := s.isComplete(idsOf(s.tips)...); complete || err != nil {
		return err
	}
	var tips []Tip
	for _, tip := range s.tips {
		complete, err := s.isComplete(tip.ID)
		if err != nil {
			return err
		}
		if complete {
			tips = append(tips, tip)
			continue
		}
		files, err := s.commitFilesOf(tip)
		if err != nil {
			return err
		}
		what := "all"
		if files != "" {
			what, tips = "the commits", append(tips, Tip{Kind: OnBranch, Name: tip.Name, ID: files})
		}
		if main := &s.workTrees[0]; tip.ID == main.last() {
			main.snapshot = files
		}
		s.scanner.gaps = append(s.scanner.gaps, fmt.Sprintf(
			"%s of %s in the repository at %s, as a shallow or partial fetch left its history incomplete",
			what, tip.Name, path.Join(".", s.source.Path)))
	}
	s.tips = tips
	return nil
}

// commitFilesOf returns "" for a tip that has no files of its own, or lacks some.
func (s *saver) commitFilesOf(tip Tip) (string, error) {
	if tip.isOnlyName {
		return "", nil
	}
	const subject = "Save the files of work whose history is incomplete"
	id, err := s.git.commitTree(tip.ID+"^{tree}", s.source.Base, subject, s.work.Clone.Made)
	if gitRefused(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	if complete, err := s.isComplete(id); !complete {
		return "", err
	}
	return id, nil
}
