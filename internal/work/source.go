package work

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"svc/internal/fsx"
	"svc/internal/hint"
	"svc/policy"
)

// Source is one of the user's repositories from which a clone was made: the main one, or a submodule.
type Source struct {
	Path    string `json:"path"`    // from the top of the clone; empty for the main one
	GitDir  string `json:"git_dir"` // that holds its objects; empty for a repository that only the clone has
	Format  string `json:"format"`  // sha1 or sha256
	Base    string `json:"base"`    // the commit that was checked out, if there was one
	Head    string `json:"head"`    // the branch that was, in full; else Base
	Filters string `json:"filters"` // its settings that say how git takes in a file, as a config file
	// Withheld are the filters that it requires and the clone does not get. See standInFilter.
	Withheld []string `json:"withheld,omitempty"`
	// Info holds those of infoFiles that it has.
	Info map[string][]byte `json:"info,omitempty"`
	// Refs are those that the clone was given. They are nil if that is not known.
	Refs map[string]string `json:"refs"`

	ruleFiles []string // the files that Filters names
}

// FindRoot returns the top of the repository that holds dir, and the path from there to dir.
func FindRoot(dir, home string) (root, prefix string, err error) {
	resolved, _, err := fsx.RealPath(dir)
	if err != nil {
		return "", "", err
	}
	has := func(name string) bool { return fsx.Exists(filepath.Join(resolved, name)) }
	if has(".git") || policy.IsGitFolder(has) {
		return resolved, "", nil
	}
	if checkout, found := policy.FindCheckout(resolved, home); found && fsx.Exists(resolved) {
		return checkout.Top, resolved[len(checkout.Top)+1:], nil
	}
	return "", "", hint.With(errors.New("it is not in a git repository"), "correct dir, or do without clone")
}

// gitIn is git for the user's work tree, or bare repository, at dir. It does not look above that.
func gitIn(fence Fence, dir string) git {
	if dotGit := filepath.Join(dir, ".git"); fsx.Exists(dotGit) {
		dir = dotGit
	}
	return gitAt(fence, dir)
}

// folders are the places of a repository's files.
type folders struct {
	own    string // with HEAD and the index
	common string // with the objects and refs; the same but for a linked worktree
	format string
}

func (g git) findFolders() (folders, error) {
	text, err := g.text("", "rev-parse", "--path-format=absolute",
		"--git-dir", "--git-common-dir", "--show-object-format")
	if err != nil {
		return folders{}, err
	}
	lines := splitLines(text)
	if len(lines) != 3 {
		return folders{}, hint.With(fmt.Errorf("git gave %q for the repository's folders", text),
			"svc needs git 2.31 or later, and no line break in a repository's path")
	}
	return folders{lines[0], lines[1], lines[2]}, nil
}

// readSource also returns the settings that a clone takes over.
// top is the user's work tree, and path is its place in the clone.
func (g git) readSource(top, path string) (source Source, settings string, err error) {
	found, err := g.findFolders()
	if err != nil {
		return source, "", err
	}
	source = Source{Path: path, GitDir: found.common, Format: found.format}
	theirs, err := g.readConfig()
	if err != nil {
		return source, "", err
	}
	everywhere, err := gitAt(g.fence, os.DevNull).readConfig()
	if err != nil {
		return source, "", err
	}
	if err := g.checkIncludes(theirs); err != nil {
		return source, "", err
	}
	if err := source.readFileRules(g, top, theirs, everywhere); err != nil {
		return source, "", err
	}
	settings = theirs.ownSettings(top) + source.Filters
	for _, name := range source.Withheld {
		settings += standInFilter(name)
	}
	return source, settings, nil
}

// listRefs reads no objects. It leaves out symbolic refs.
func (g git) listRefs(folders ...string) (map[string]string, error) {
	args := append([]string{"for-each-ref", "--format=%(refname) %(objectname) %(symref)"}, folders...)
	text, err := g.text("", args...)
	ids := map[string]string{}
	for _, line := range splitLines(text) {
		if fields := strings.Split(line, " "); len(fields) == 3 && fields[2] == "" {
			ids[fields[0]] = fields[1]
		}
	}
	return ids, err
}

// knownCommits returns the tips of all that the user's repository has, and has a name for.
func (s Source) knownCommits(fence Fence) (ids []string, err error) {
	if s.GitDir == "" {
		return nil, nil
	}
	named, err := gitAt(fence, s.GitDir).listRefs()
	for _, id := range named {
		ids = append(ids, id)
	}
	for _, id := range s.Refs {
		ids = append(ids, id)
	}
	if s.Base != "" {
		ids = append(ids, s.Base)
	}
	return ids, err
}

// startingRefs returns the clone's refs as they were made. Where that is not known, only its branches count as new.
func (s Source) startingRefs(now refs) refs {
	start := refs{named: map[string]ref{}, head: s.Head, headID: s.Base}
	for name, id := range s.Refs {
		start.named[name] = ref{id: id}
	}
	if s.Refs == nil && s.GitDir != "" {
		for name, r := range now.named {
			if strings.HasPrefix(name, remotes) || (strings.HasPrefix(name, tags) && r.target == r.id) {
				start.named[name] = r
			}
		}
	}
	return start
}
