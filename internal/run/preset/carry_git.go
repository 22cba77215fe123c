package preset

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"svc/internal/fsx"
	"svc/internal/job"
	"svc/internal/job/carry"
	"svc/internal/run/outside"
	"svc/policy"
	"svc/policy/gitconfig"
)

// surveyGit opens git's config files to the job, and closes those that hold a login. It follows every include,
// since a job can make any condition true.
func (t *Tools) surveyGit(c *job.Carry) (fence policy.Fence) {
	files := slices.Clone(c.From)
	for i := 0; i < len(files) && i < policy.MaxPaths; i++ { // the list grows
		path, isInclude := files[i], i >= len(c.From)
		text, err := fsx.ReadSmall(path, policy.MaxGitConfig)
		file := carry.FilterGit(text, c.Keys)
		file.IsWhole = file.IsWhole && !isUnchecked(path, err)
		for _, e := range file.Entries {
			if included := includedBy(e, path, t.home); included != "" && !slices.Contains(files, included) {
				files = append(files, included)
			}
		}
		switch isOpen := file.IsWhole || t.hasRuleFor(path); {
		case isOpen && !isInclude:
			fence.Read = append(fence.Read, path)
		case !isOpen:
			t.close(c, path, file.LeftOut)
			if isInclude { // which the policy opens by itself
				fence.Deny = append(fence.Deny, path)
			}
		}
	}
	return fence
}

// includedBy returns the file that an entry of a config file includes, or "".
func includedBy(e gitconfig.Entry, file, home string) string {
	if e.Value == "" || (!e.Is("include", "path") && !e.Is("includeif", "path")) {
		return ""
	}
	path := strings.TrimPrefix(e.Value, ":(optional)")
	first, rest, _ := strings.Cut(path, "/")
	switch {
	case filepath.IsAbs(path):
		return path
	case first == "~":
		return fsx.Join(home, rest)
	case strings.HasPrefix(first, "~"):
		if owner, err := user.Lookup(first[1:]); err == nil {
			return fsx.Join(owner.HomeDir, rest)
		}
		return ""
	}
	return file[:strings.LastIndexByte(file, '/')+1] + path // not cleaned: ".." may follow a symlink
}

// gitCopies writes a copy of each closed include, and of each one on the way to it.
type gitCopies struct {
	job.Carry
	files   *outside.Job
	home    string
	to      destination
	written int
	names   map[string]string // what the job's git is to read, by the user's file
}

// copyGit joins the user's config files. It does not include them, since git config --global follows no include.
func copyGit(files *outside.Job, c job.Carry, home string, to destination) error {
	copies := &gitCopies{Carry: c, files: files, home: home, to: to, names: map[string]string{}}
	var all []gitconfig.Entry
	for _, path := range c.From {
		entries, _, err := copies.entries(path)
		if err != nil {
			return err
		}
		all = append(all, entries...)
	}
	return os.WriteFile(to.path, carry.GitText(all), 0o600)
}

// entries returns what the job may have of a file, and whether the file itself would not do.
func (g *gitCopies) entries(path string) (entries []gitconfig.Entry, needsCopy bool, err error) {
	text, granted, err := readUsers(g.files, path)
	switch needsCopy = slices.Contains(g.Closed, path); {
	case needsCopy && err != nil:
		return nil, false, err
	case needsCopy:
		entries = carry.FilterGit(text, g.Keys).Entries
	case granted:
		entries, _ = gitconfig.Parse(text)
	}
	for i, e := range entries {
		included := includedBy(e, path, g.home)
		if included == "" {
			continue
		}
		if entries[i].Value, err = g.include(included); err != nil {
			return nil, false, err
		}
		entries[i].Subsection = absoluteCondition(e.Subsection, path)
		needsCopy = needsCopy || entries[i].Value != included
	}
	return entries, needsCopy, nil
}

// include returns what the job's git is to read in place of an included file.
func (g *gitCopies) include(path string) (string, error) {
	if name, found := g.names[path]; found || len(g.names) > policy.MaxPaths {
		return cmp.Or(name, path), nil
	}
	g.names[path] = path // in case it includes itself
	entries, needsCopy, err := g.entries(path)
	if needsCopy {
		g.written++
		ending := fmt.Sprint(".", g.written)
		g.names[path], err = g.to.inside+ending, os.WriteFile(g.to.path+ending, carry.GitText(entries), 0o600)
	}
	return g.names[path], err
}

// absoluteCondition spells out a condition that is relative to its file, so that it means the same in a copy.
func absoluteCondition(condition, file string) string {
	kind, pattern, _ := strings.Cut(condition, ":")
	if !strings.HasPrefix(kind, "gitdir") || !strings.HasPrefix(pattern, "./") {
		return condition
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	return kind + ":" + literal.Replace(filepath.Dir(fsx.Real(file))) + pattern[1:]
}
