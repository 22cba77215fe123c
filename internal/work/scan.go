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
	"strings"
	"syscall"

	"svc/internal/fsx"
)

// A scanner finds the repositories in a clone, and makes a commit of what each work tree has left uncommitted.
// In a job's own repository it only lists refs. All else happens in one of svc's, which borrows the objects.
type scanner struct {
	fence Fence
	clone *Clone
	dir   string
	files *os.Root // of dir

	found   []*scanned // submodules before the repository that holds them
	visited map[string]bool
	linked  map[string]string // the worktrees that were come across, by their own git folder
	gaps    []string          // what is in the clone and cannot be saved
}

// scanned is one repository of a clone.
type scanned struct {
	source    Source
	folders   folders // of the job's repository; empty if that is damaged
	git       git     // svc's own
	gitDir    string
	refs      refs
	cuts      []string        // fetched commits whose parents are missing
	tagged    map[string]bool // see readTagged
	workTrees []workTree      // the main one first
}

type workTree struct {
	dir, head   string
	branch      string // that a linked one has checked out, in full
	snapshot    string // a commit on top of head; empty if nothing is uncommitted
	uncommitted int
}

// last returns the commit that has the files as they are.
func (w workTree) last() string {
	if w.snapshot != "" {
		return w.snapshot
	}
	return w.head
}

// scan returns nil for a folder that is not a repository of its own.
func (s *scanner) scan(name string) (*scanned, error) {
	dir := filepath.Join(s.dir, name)
	source, hasSource := s.clone.sourceAt(name)
	r := &scanned{source: source}
	theirs := gitAt(s.fence, filepath.Join(dir, ".git"))
	found, err := s.findFolders(theirs)
	if s.visited[found.common] {
		s.linked[found.own] = dir
		return nil, nil
	}
	if err == nil {
		r.refs, err = theirs.readRefs()
	}
	var objects []string
	switch {
	case err == nil:
		s.visited[found.common] = true
		r.folders, objects = found, []string{filepath.Join(found.common, "objects")}
		if !hasSource {
			r.source.Format = found.format
		}
	case !gitRefused(err):
		return nil, err
	default:
		s.gaps = append(s.gaps, fmt.Sprintf("git cannot read the repository at %s: %v", path.Join(".", name), err))
		if !hasSource {
			return nil, nil
		}
		r.refs = source.startingRefs(refs{})
	}
	if r.git, r.gitDir, err = newScratchRepository(s.fence, r.source, objects...); err != nil {
		return nil, err
	}
	s.readTagged(r)
	if err := s.readCuts(r); err != nil {
		return nil, err
	}
	main := workTree{dir: dir, head: r.refs.headID}
	if err := s.snapshot(r, &main, r.folders.own); err != nil {
		return nil, err
	}
	r.workTrees = append(r.workTrees, main)
	if err := s.scanLinkedWorkTrees(r); err != nil {
		return nil, err
	}
	s.found = append(s.found, r)
	return r, nil
}

// findFolders refuses a repository that lies outside the clone, to which a .git file may point.
func (s *scanner) findFolders(g git) (folders, error) {
	found, err := g.findFolders()
	if err == nil && (!fsx.Within(found.own, s.dir) || !fsx.Within(found.common, s.dir)) {
		return folders{}, fmt.Errorf("it lies outside the clone (%w)", ExitError(1))
	}
	return found, err
}

// snapshot commits a work tree's files, less the ignored ones. The job's index says which are tracked and spares
// reading them all. If git cannot use it, the last commit has to do.
func (s *scanner) snapshot(r *scanned, w *workTree, gitDir string) error {
	index := filepath.Join(r.gitDir, "index")
	g := r.git.in(w.dir)
	if err := errors.Join(os.RemoveAll(index), os.MkdirAll(filepath.Join(r.gitDir, "info"), 0o700)); err != nil {
		return err
	}
	_ = s.copyOut(filepath.Join(r.folders.common, "info/exclude"), filepath.Join(r.gitDir, "info/exclude")) // optional
	err := s.copyOut(filepath.Join(gitDir, "index"), index)
	var links map[string]string
	if err == nil {
		links, err = g.gitlinks()
	}
	if err != nil {
		err = os.RemoveAll(index)
		if err == nil && w.head != "" {
			err = g.run("read-tree", w.head)
		}
		if err == nil {
			links, err = g.gitlinks()
		}
	}
	if err != nil {
		return err
	}
	if len(r.source.Withheld) > 0 {
		if err := g.refreshWithoutFilters(index); err != nil {
			return err
		}
	}
	nested, err := s.addFiles(g, links, r.source.Withheld)
	if err != nil {
		return err
	}
	if err := s.addRepositories(g, links, nested); err != nil {
		return err
	}
	return s.commit(g, w)
}

// copyOut copies a regular file of the clone with its time, by which git tells whether it can trust an index.
func (s *scanner) copyOut(from, to string) error {
	in, err := s.open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	err = writeFile(to, func(out io.Writer) error {
		_, err := io.Copy(out, io.LimitReader(in, maxOutput))
		return err
	})
	return errors.Join(err, os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// open follows no symlink out of the clone, and does not wait on a FIFO.
func (s *scanner) open(path string) (*os.File, error) {
	name, inside := strings.CutPrefix(path, s.dir+"/")
	if !inside {
		return nil, os.ErrNotExist
	}
	return s.files.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// readLines returns the lines of a file of the clone, which need not exist.
func (s *scanner) readLines(path string) []string {
	file, err := s.open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxOutput)) // a part is better than none
	return splitLines(string(text))
}

// addFiles does the work of `git add --all`, which would run git in each submodule, under the job's settings there.
// It returns the untracked folders that are repositories.
func (s *scanner) addFiles(g git, links map[string]string, withheld []string) (nested []string, err error) {
	g.complaints = &limitedBuffer{limit: maxComplaints}
	text, err := g.text("", "diff-files", "--name-status", "-z", "--ignore-submodules=dirty")
	if err != nil {
		return nil, err
	}
	var removed, changed []string
	for fields := range slices.Chunk(splitAt(text, 0), 2) {
		status, name := fields[0], fields[len(fields)-1]
		if status == "D" {
			removed = append(removed, name)
			delete(links, name)
		} else if links[name] == "" || status == "T" {
			changed = append(changed, name)
			delete(links, name)
		}
	}
	if err := g.updateIndex(removed, "--force-remove"); err != nil {
		return nil, err
	}
	if text, err = g.text("", "ls-files", "--others", "--exclude-standard", "-z"); err != nil {
		return nil, err
	}
	for _, name := range splitAt(text, 0) {
		if folder, isRepository := strings.CutSuffix(name, "/"); isRepository {
			nested = append(nested, folder)
		} else {
			changed = append(changed, name)
		}
	}
	if changed, err = s.leaveOutFiltered(g, changed, withheld); err != nil {
		return nil, err
	}
	err = g.updateIndex(changed, "--add", "--remove", "--replace")
	for _, line := range splitLines(g.complaints.text.String()) {
		if strings.Contains(line, "could not open directory") || strings.HasPrefix(line, "Ignoring path") {
			s.gaps = append(s.gaps, "git passed over some files: "+line)
		}
	}
	return nested, err
}

func (g git) updateIndex(names []string, options ...string) error {
	if len(names) == 0 {
		return nil
	}
	args := slices.Concat([]string{"update-index"}, options, []string{"-z", "--stdin"})
	_, err := g.text(strings.Join(names, "\x00")+"\x00", args...)
	return err
}

// addRepositories scans the repositories in a work tree, and points each submodule at its files as they are.
func (s *scanner) addRepositories(g git, links map[string]string, nested []string) error {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(links)), nested) {
		dir := filepath.Join(g.dir, name)
		if resolved, _, _ := fsx.RealPath(dir); resolved != dir || !fsx.Within(dir, g.dir) {
			continue
		}
		if !fsx.Exists(filepath.Join(dir, ".git")) {
			if entries, _ := os.ReadDir(dir); len(entries) > 0 {
				s.gaps = append(s.gaps, "the submodule "+name+" has files, but no repository")
			}
			continue
		}
		place, inside := strings.CutPrefix(dir, s.dir+"/")
		if !inside {
			s.gaps = append(s.gaps, "the repository at "+dir+" lies outside the clone")
			continue
		}
		inner, err := s.scan(place)
		if gitRefused(err) { // such as a partial clone that lacks its trees
			s.gaps = append(s.gaps, fmt.Sprintf("git cannot save the repository at %s: %v", place, err))
		} else if err != nil {
			return err
		}
		if inner == nil || links[name] == "" || inner.workTrees[0].last() == "" {
			continue
		}
		if err := g.run("update-index", "--cacheinfo", gitlinkMode, inner.workTrees[0].last(), name); err != nil {
			return err
		}
	}
	return nil
}

// commit dates its commit by the clone, so that the same files always give the same commit.
func (s *scanner) commit(g git, w *workTree) error {
	tree, err := g.text("", "write-tree", "--missing-ok") // see replaceIncomplete
	if err != nil {
		return err
	}
	base := w.head
	if base == "" {
		if base, err = g.text("", "mktree"); err != nil {
			return err
		}
	}
	names, err := g.text("", "diff-tree", "-r", "--name-only", "-z", "--ignore-submodules=none", base, tree)
	w.uncommitted = strings.Count(names, "\x00")
	if err != nil || w.uncommitted == 0 {
		return err
	}
	w.snapshot, err = g.commitTree(tree, w.head, "Save what the job left uncommitted", s.clone.Made)
	return err
}

// writeFile makes a file that is on the disk when it returns.
func writeFile(path string, write func(io.Writer) error) error {
	file, err := fsx.Open(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
