package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"svc/internal/fsx"
	"svc/internal/hint"
)

// How many folders deep a scan looks into a protected folder outside the write grants, where an agent may keep
// whole checkouts. In the grants there is no limit.
const (
	depthAtLaunch = 2
	depthInFull   = 5
)

// scan finds what protected names point to: the targets of their symlinks, and of git's pointers and settings.
type scan struct {
	names    Policy // only for classifying names
	disk     disk
	roots    []string // the write grants
	archives []string // among or in those; they are not searched
	depth    int
	seen     map[Alias]bool
	found    findings

	visit func(dir, name string)                 // optional: called for what walk lists outside node_modules
	saw   func(dir string, entries []fsx.Listed) // optional: see Inspector.Saw
	// isJobsWorktree is optional, and tells the .git files that protect nothing: see openWorktrees.
	isJobsWorktree func(pointer string) bool
}

type findings struct {
	aliases   []Alias
	links     []fsx.Link
	workTrees []string // folders with a .git file
	unclear   []unclearRepository

	submoduleTrees []string
}

// unclearRepository is a repository whose settings svc could not follow, or a folder that it could not list.
type unclearRepository struct {
	folder string
	reason error
}

func (p *Policy) newScan(d disk, depth int) *scan {
	return &scan{
		names: Policy{Home: p.Home, Rules: p.Rules, Unprotected: p.Unprotected, HooksPaths: p.HooksPaths},
		disk:  d, roots: p.WriteRoots(), archives: p.Archives(), depth: depth, seen: map[Alias]bool{},
	}
}

// applyScan protects what a scan has found, as far as the job could write it.
func (p *Policy) applyScan(s *scan) {
	found := s.found
	s.found = findings{}
	matters := func(path string) bool {
		path = p.foldCase(path)
		return slices.ContainsFunc(s.roots, func(root string) bool {
			return fsx.Within(path, p.foldCase(root)) || fsx.Within(p.foldCase(root), path)
		})
	}
	for _, alias := range found.aliases {
		if matters(alias.Target) && !slices.Contains(p.Aliases, alias) {
			p.Aliases = append(p.Aliases, alias)
		}
	}
	links := slices.DeleteFunc(found.links, func(l fsx.Link) bool { return !matters(l.Path) })
	p.noteLinks(links, Link{Pinned: true})
	for _, tree := range found.workTrees {
		if p.gitRoleOf(tree) == gitUnknown {
			p.InnerWorkTrees = append(p.InnerWorkTrees, tree)
		}
	}
	p.noteSubmoduleTrees(found.submoduleTrees)
	for _, d := range found.unclear {
		rule := Rule{
			Path: d.folder, Access: Read, Key: KeyReadonly, Origin: Origin{FromUnclearGit, d.reason.Error()},
			Exists: true, IsDir: true, Implied: true, FoldCase: p.OS == Darwin,
		}
		if fsx.WithinAny(d.folder, s.roots) && !slices.Contains(p.Rules, rule) {
			p.Rules = append(p.Rules, rule)
		}
	}
}

func (p *Policy) noteSubmoduleTrees(trees []string) {
	for _, tree := range trees {
		if !slices.Contains(p.SubmoduleTrees, tree) {
			p.SubmoduleTrees = append(p.SubmoduleTrees, tree)
		}
	}
}

// everything scans home's protected names and all of the write grants.
func (s *scan) everything() {
	s.folder(s.names.Home)
	for _, root := range s.roots {
		s.walk(root)
	}
}

// noteUnlisted takes the error of a listing. A folder of the user's that cannot be listed may hold a repository or a
// protected symlink, and a job could open it up again. So in a write grant it becomes read-only.
func (s *scan) noteUnlisted(dir string, err error) {
	if err != nil && fsx.WithinAny(dir, s.roots) && s.disk.isOwnedByUser(dir) {
		reason := fmt.Errorf("cannot list %s: %w", dir, cmp.Or(errors.Unwrap(err), err))
		s.found.unclear = append(s.found.unclear, unclearRepository{dir, reason})
	}
}

// folder scans the protected names directly in dir, at a cost that does not depend on its size.
func (s *scan) folder(dir string) {
	for _, name := range firstComponents() {
		s.inspect(fsx.Join(dir, name), fsx.Join(dir, name), 0)
	}
}

// repositoryAt scans dir as a work tree and as a git folder.
func (s *scan) repositoryAt(dir string) {
	s.inspect(fsx.Join(dir, GitPointer), fsx.Join(dir, GitPointer), 0)
	s.inspectBare(dir)
}

func (s *scan) inspectBare(dir string) {
	if s.disk.looksLikeGitFolder(dir, "") {
		s.protect(dir, fsx.Join(dir, GitPointer))
	}
}

var firstComponents = sync.OnceValue(func() (first []string) {
	for _, n := range names {
		for _, pattern := range n.Spellings() {
			component, _, _ := strings.Cut(strings.TrimPrefix(pattern, "*"), "/")
			if !slices.Contains(first, component) {
				first = append(first, component)
			}
		}
	}
	return first
})

// inspect looks at the file at path, which is reached under the name as.
func (s *scan) inspect(path, as string, depth int) {
	e := s.disk.Lstat(path)
	if !e.Exists {
		return
	}
	c := s.names.classifyName(as)
	switch {
	case c.protected == nil && c.leadsTo == nil:
	case e.Mode&fs.ModeSymlink != 0:
		s.protect(path, as)
	case e.Mode.IsDir():
		if strings.HasSuffix(as, GitPointer) {
			s.inspectRepository(path, as)
		}
		if c.protected != nil {
			depth++
		}
		if depth <= s.depth || (s.depth == depthInFull && fsx.WithinAny(path, s.roots)) {
			s.inspectChildren(path, as, depth)
		}
	case c.gitPointer && (s.isJobsWorktree == nil || !s.isJobsWorktree(path)):
		if gitDir := s.disk.pointerIn(path, gitDirPrefix); gitDir != "" {
			s.found.workTrees = append(s.found.workTrees, filepath.Dir(path))
			s.protect(gitDir, as)
		}
	}
}

func (s *scan) inspectChildren(dir, as string, depth int) {
	const entriesAtLaunch = 200 // an agent keeps thousands of files in its folder
	limit := -1
	if n := s.names.classifyName(as).protected; s.depth == depthAtLaunch && n != nil && n.Name != GitHooks {
		limit = entriesAtLaunch
	}
	_, inGitFolder, _ := strings.Cut(as, ".git/")
	inModule := strings.Contains("/"+inGitFolder, "/modules/") && s.disk.Lstat(fsx.Join(dir, "HEAD")).Exists
	if inModule {
		s.inspectRepository(dir, as) // git uses it for a fetch even while no .git file leads there
	}
	entries, err := listFolder(s.disk.Root+dir, limit)
	s.noteUnlisted(dir, err)
	for _, e := range entries {
		name := e.Name()
		isBulk := inModule && slices.Contains([]string{"objects", "refs", "logs", "lfs"}, name)
		if e.Type().IsRegular() || isBulk || name == "node_modules" {
			continue
		}
		if c := s.names.classifyName(fsx.Join(as, name)); c.protected != nil || c.leadsTo != nil {
			s.inspect(fsx.Join(dir, name), fsx.Join(as, name), depth)
		}
	}
}

// protect records that path, wherever it leads, goes by the protected name as.
func (s *scan) protect(path, as string) {
	at, err := s.disk.Resolve(path)
	// Keyed on the last name, so that a symlink to its own parent ends here. Each work tree of a git folder counts.
	key := Alias{at.Path, filepath.Base(as)}
	if key.isGitFolder() && s.names.classifyName(as).protected == nil {
		key.As = as
	}
	s.found.links = append(s.found.links, at.Links...)
	if err != nil || s.seen[key] || at.Path == as {
		return
	}
	s.seen[key] = true
	s.found.aliases = append(s.found.aliases, Alias{at.Path, as})
	s.inspect(at.Path, as, 0)
}

// findAliases scans home and the folders down to each write grant. Linux leaves the rest to the gate,
// so that a launch never waits for a large tree; Seatbelt has to know everything beforehand.
func (r *resolver) findAliases() error {
	r.findUnguarded()
	s := r.newScan(r.disk, depthAtLaunch)
	if r.OS != Linux {
		s.depth = depthInFull
	}
	unclear := r.addUserGit(s)
	if r.OS == Darwin {
		r.openWorktrees(s)
	}
	s.folder(r.Home)
	var dirs []string
	for _, root := range s.roots {
		if fsx.WithinAny(root, s.archives) {
			continue
		}
		s.folder(root)
		for dir := root; dir != "/" && !slices.Contains(dirs, dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
			s.repositoryAt(dir)
		}
	}
	for _, d := range s.found.unclear {
		if slices.Contains(dirs, d.folder) {
			unclear = d.reason
		}
	}
	if unclear != nil && len(s.roots) > 0 {
		return hint.With(unclear, "correct that file; `git config --list --show-origin` shows how git reads it")
	}
	r.applyScan(s)
	if r.OS != Linux {
		s.visit = r.holderFinder()
		s.everything()
		r.applyScan(s)
	}
	return nil
}
