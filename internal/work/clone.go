package work

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"svc/internal/fsx"
	"svc/internal/hint"
)

const gitlinkMode = "160000"

// Clone describes a clone. It names no path in svc's own folders, so those can move.
type Clone struct {
	ID      string    `json:"id"`     // of the run that it was made for, which is also the name of its folder
	Root    string    `json:"root"`   // the top of the user's repository
	Prefix  string    `json:"prefix"` // from there to the job's dir
	Made    time.Time `json:"made"`
	Sources []Source  `json:"sources"` // the main one, then the submodules
	// Read and Deny are the job's own rules. Git may need those to read the user's settings, or borrowed objects.
	// Make adds to Read the files of rules that those settings name.
	Read []string `json:"read,omitempty"`
	Deny []string `json:"deny,omitempty"`
}

// GitDirs returns the folders of the user's that hold the repositories.
func (c *Clone) GitDirs() []string {
	var dirs []string
	for _, s := range c.Sources {
		dirs = append(dirs, s.GitDir)
	}
	return fsx.Outermost(dirs)
}

// Borrowed returns the folders of the user's without which git cannot work in the clone.
func (c *Clone) Borrowed() (dirs []string) {
	for _, s := range c.Sources {
		dirs = append(dirs, filepath.Join(s.GitDir, "objects"))
		if lfs := filepath.Join(s.GitDir, lfsObjects); fsx.Exists(lfs) {
			dirs = append(dirs, lfs)
		}
	}
	return dirs
}

func (c *Clone) sourceAt(path string) (Source, bool) {
	i := slices.IndexFunc(c.Sources, func(s Source) bool { return s.Path == path })
	if i < 0 {
		return Source{Path: path}, false
	}
	return c.Sources[i], true
}

// Make fills the empty folder dir with a checkout of a revision of c.Root, and sets c.Sources. The clone copies no
// history: it borrows the objects where they lie. Submodules come along if the user has them.
// A clone that has been made before starts where it did then.
func (c *Clone) Make(fence Fence, dir, revision string) error {
	g := gitIn(fence, c.Root)
	source, settings, err := g.readSource(c.Root, "")
	if err != nil {
		return err
	}
	var tracking string
	if len(c.Sources) > 0 {
		source.Base, source.Head = c.Sources[0].Base, cmp.Or(c.Sources[0].Head, c.Sources[0].Base)
	} else if tracking, err = g.findStart(&source, revision); err != nil {
		return err
	}
	if !strings.Contains(settings, `[branch "`+strings.TrimPrefix(source.Head, branches)+`"]`) {
		settings += tracking
	}
	c.Sources = nil
	if err := c.checkOut(fence, dir, source, settings); err != nil {
		return err
	}
	if info, err := os.Lstat(filepath.Join(dir, c.Prefix)); err != nil || !info.IsDir() {
		return hint.With(fmt.Errorf("%s has no folder %s", cmp.Or(revision, "its last commit"), c.Prefix),
			"commit that folder, or correct dir")
	}
	return nil
}

// findStart sets the source's Base and Head. For a remote's branch it returns the settings that follow that branch.
func (g git) findStart(source *Source, revision string) (tracking string, err error) {
	name := cmp.Or(revision, "HEAD")
	source.Base, err = g.optional("rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	switch {
	case err != nil:
		return "", err
	case source.Base == "" && revision == "": // there is no commit yet
		source.Head, err = g.text("", "symbolic-ref", "HEAD")
		return "", err
	case !isID(source.Base):
		return "", hint.With(fmt.Errorf("it has no commit %q", revision),
			"set from to a branch, tag or commit that dir has; svc does not fetch")
	}
	full, err := g.optional("rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", name)
	source.Head = source.Base
	if strings.HasPrefix(full, branches) {
		source.Head = full
	} else if remote, branch, found := strings.Cut(strings.TrimPrefix(full, remotes), "/"); found && remote != "refs" {
		source.Head = branches + branch
		tracking = configEntry("branch."+branch+".remote", remote) + configEntry("branch."+branch+".merge", source.Head)
	}
	return tracking, err
}

// checkOut makes one repository of the clone, and then its submodules.
func (c *Clone) checkOut(fence Fence, dir string, source Source, settings string) (err error) {
	theirs := gitAt(fence, source.GitDir)
	if source.Refs, err = theirs.listRefs(remotes, tags); err != nil {
		return err
	}
	if source.Base != "" && source.Head != source.Base {
		source.Refs[source.Head] = source.Base
	}
	c.Sources, c.Read = append(c.Sources, source), slices.Concat(c.Read, source.ruleFiles)
	g, err := initRepository(fence, dir, source, settings)
	if err != nil {
		return err
	}
	if err := g.copyRemoteHeads(theirs); err != nil || source.Base == "" {
		return err
	}
	if err := g.run("read-tree", "-u", "--reset", "HEAD"); err != nil {
		return err
	}
	if err := g.settleIndex(); err != nil {
		return err
	}
	if !fsx.Exists(filepath.Join(dir, source.Path, ".gitmodules")) {
		return nil
	}
	links, err := g.gitlinks()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(links)) {
		if err := c.checkOutSubmodule(fence, dir, path.Join(source.Path, name), links[name]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Clone) checkOutSubmodule(fence Fence, dir, name, commit string) error {
	theirs := filepath.Join(c.Root, name)
	if !fsx.Exists(filepath.Join(theirs, ".git")) {
		return nil // the user does without it too
	}
	g := gitIn(fence, theirs)
	source, settings, err := g.readSource(theirs, name)
	if err != nil {
		return fmt.Errorf("submodule %s: %w", name, err)
	}
	if err := g.run("cat-file", "-e", commit); gitRefused(err) {
		return hint.With(fmt.Errorf("its submodule %s has no commit %s", name, ShortID(commit)),
			"fetch it, with git submodule foreach --recursive git fetch")
	}
	source.Base, source.Head = commit, commit
	return c.checkOut(fence, dir, source, settings)
}

// copyRemoteHeads lets a job find each remote's default branch.
func (g git) copyRemoteHeads(from git) error {
	text, err := from.text("", "for-each-ref", "--format=%(refname) %(symref)", remotes+"*/HEAD")
	for _, line := range splitLines(text) {
		if name, target, _ := strings.Cut(line, " "); target != "" && err == nil {
			err = g.run("symbolic-ref", name, target)
		}
	}
	return err
}

// initRepository makes a repository in the clone, with the source's refs and with no files yet.
func initRepository(fence Fence, dir string, source Source, settings string) (git, error) {
	g := workTreeGit(fence, filepath.Join(dir, source.Path))
	err := git{fence: fence}.run("init", "--quiet", "--object-format="+source.Format, "--", g.dir)
	if err != nil {
		return g, err
	}
	if err := g.run("config", "core.logAllRefUpdates", "always"); err != nil { // see readTagged
		return g, err
	}
	top, err := os.OpenRoot(dir)
	if err != nil {
		return g, err
	}
	defer top.Close()
	gitDir, err := top.OpenRoot(path.Join(source.Path, ".git"))
	if err != nil {
		return g, err
	}
	defer gitDir.Close()
	var packed strings.Builder
	for _, name := range slices.Sorted(maps.Keys(source.Refs)) {
		packed.WriteString(source.Refs[name] + " " + name + "\n")
	}
	head := source.Head
	if !isID(head) {
		head = "ref: " + cmp.Or(head, branches+"main")
	}
	return g, cmp.Or(source.lend(gitDir, settings),
		gitDir.WriteFile("packed-refs", []byte(packed.String()), 0o666),
		gitDir.WriteFile("HEAD", []byte(head+"\n"), 0o666))
}

// workTreeGit is git for a repository in a clone that no job has had yet.
func workTreeGit(fence Fence, dir string) git {
	// The fence has no network. An LFS file that the user has not fetched stays a pointer, as it is in dir.
	return gitAt(fence, filepath.Join(dir, ".git")).in(dir).with("GIT_LFS_SKIP_DOWNLOAD_ERRORS=1")
}

// gitlinks returns the commit of each submodule in the index, by path.
func (g git) gitlinks() (map[string]string, error) {
	text, err := g.text("", "ls-files", "--stage", "-z")
	links := map[string]string{}
	for _, entry := range splitAt(text, 0) {
		if rest, isLink := strings.CutPrefix(entry, gitlinkMode+" "); isLink {
			id, _, _ := strings.Cut(rest, " ")
			_, name, _ := strings.Cut(rest, "\t")
			links[name] = id
		}
	}
	return links, err
}

// Adopt sets c.Sources for a clone of which nothing was recorded. It takes the user's HEAD for the starting point.
func (c *Clone) Adopt(fence Fence) error {
	g := gitIn(fence, c.Root)
	source, _, err := g.readSource(c.Root, "")
	if err == nil {
		_, err = g.findStart(&source, "")
	}
	source.Head = ""
	c.Sources = []Source{source}
	return err
}
