package work

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"svc/internal/fsx"
)

// A linked worktree has a record, .git/worktrees/NAME, in its repository. The worktree's .git file names the record,
// and the record's gitdir file names that .git file. The job wrote both, so each path is resolved and then checked.

// followPointer returns the resolved path that one of these files names, or "".
func followPointer(file string) string {
	const maxPointer = 8 << 10
	text, _ := fsx.ReadSmall(file, maxPointer) // any other kind of file points nowhere
	target := strings.TrimPrefix(strings.TrimRight(string(text), "\r\n"), "gitdir: ")
	if target == "" {
		return ""
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	resolved, _, _ := fsx.RealPath(target) // a loop of symlinks leads nowhere
	return resolved
}

// recordsIn returns the records of a repository's worktrees.
func recordsIn(gitDir string) (records []string) {
	entries, _ := os.ReadDir(filepath.Join(gitDir, "worktrees")) // most repositories have none
	for _, e := range entries {
		if e.IsDir() {
			records = append(records, filepath.Join(gitDir, "worktrees", e.Name()))
		}
	}
	return records
}

// workTreeOf returns the folder that a record names, and whether that still is its worktree.
func workTreeOf(record string) (dir string, isThere bool) {
	dir = filepath.Dir(followPointer(filepath.Join(record, "gitdir")))
	return dir, filepath.IsAbs(dir) && followPointer(filepath.Join(dir, ".git")) == record
}

// WorkTreesIn returns the worktrees that the clone at dir has in a folder of the job's. Save needs to read them.
func (c *Clone) WorkTreesIn(folder, dir string) (found []string) {
	folder, _, _ = fsx.RealPath(folder)
	for _, s := range c.Sources {
		for _, record := range recordsIn(filepath.Join(dir, s.Path, ".git")) {
			if tree, isThere := workTreeOf(record); isThere && strings.HasPrefix(tree, folder+"/") {
				found = append(found, tree)
			}
		}
	}
	return found
}

// FindWorkTrees searches a run's temporary folder for what may be linked worktrees, and lists the inner ones first.
// Their records would not lead there, since the job knew that folder by other names.
func FindWorkTrees(temp string) (found []string) {
	temp, _, _ = fsx.RealPath(temp)
	_ = filepath.WalkDir(temp, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.Type().IsRegular() {
			found = append(found, filepath.Dir(path))
		}
		return nil // a folder that cannot be read must not hide the others
	})
	slices.SortFunc(found, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return found
}

// TakeInWorkTrees moves the worktrees of the clone at dir out of a run's temporary folder and into their records. They
// then last as long as the clone does. No process of the job's is left. It returns a gap for each that it cannot move.
func TakeInWorkTrees(temp, dir string) (gaps []string) {
	for _, tree := range FindWorkTrees(temp) {
		record := followPointer(filepath.Join(tree, ".git"))
		if !fsx.Within(record, dir) || !fsx.Exists(filepath.Join(record, "commondir")) {
			continue
		}
		if err := moveWorkTree(tree, record); err != nil {
			gaps = append(gaps, fmt.Sprintf("the worktree at %s cannot be moved into the clone: %v", tree, err))
		}
	}
	return gaps
}

func moveWorkTree(from, record string) error {
	parent, err := os.MkdirTemp(record, "files-")
	if err != nil {
		return err
	}
	to := filepath.Join(parent, filepath.Base(from))
	if os.Rename(from, to) != nil { // the temporary folder may be on another disk
		if err := os.CopyFS(to, os.DirFS(from)); err != nil {
			return errors.Join(err, fsx.RemoveTree(parent))
		}
	}
	return errors.Join(
		fsx.WriteAtomic(filepath.Join(record, "gitdir"), []byte(to+"/.git\n"), 0o644),
		fsx.WriteAtomic(filepath.Join(to, ".git"), []byte("gitdir: "+record+"\n"), 0o644),
		fsx.RemoveTree(from))
}

// scanLinkedWorkTrees takes the last commit of each worktree, and the files of those that the job has not deleted.
func (s *scanner) scanLinkedWorkTrees(r *scanned) (err error) {
	if r.folders.common == "" {
		return nil
	}
	for _, record := range recordsIn(r.folders.common) {
		dir, isThere := workTreeOf(record)
		if seen := s.linked[record]; !isThere && seen != "" { // it was moved without git's knowledge
			dir, isThere = seen, true
		}
		linked, theirs := workTree{dir: dir}, gitAt(s.fence, record)
		linked.head, err = theirs.optional("rev-parse", "--verify", "--quiet", "HEAD^{commit}")
		if err == nil {
			linked.branch, err = theirs.optional("symbolic-ref", "--quiet", "HEAD")
		}
		if err == nil && isThere {
			err = s.snapshotLinked(r, &linked, record)
		}
		if gitRefused(err) {
			s.gaps = append(s.gaps, fmt.Sprintf("git cannot read the files of the worktree at %s: %v", dir, err))
		} else if err != nil {
			return err
		}
		r.workTrees = append(r.workTrees, linked)
	}
	return nil
}

func (s *scanner) snapshotLinked(r *scanned, w *workTree, record string) error {
	// If the fence hides the folder, git must fail here. It could not even be started there.
	if _, err := s.findFolders(gitAt(s.fence, filepath.Join(w.dir, ".git"))); err != nil {
		return err
	}
	return s.snapshot(r, w, record)
}
