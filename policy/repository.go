package policy

import (
	"os"
	"slices"
	"strings"
)

// MarksRepository reports whether an entry is one of those by which git knows a repository.
func MarksRepository(name string) bool {
	return slices.ContainsFunc([]string{"HEAD", "objects", "refs", "commondir"}, func(mark string) bool { return strings.EqualFold(name, mark) })
}

// IsUnnamedRepository reports whether git would take dir for a repository once it has the entry called added,
// although its name does not say so. It reads the disk.
func IsUnnamedRepository(dir, added string) bool {
	has := func(name string) bool {
		_, err := os.Lstat(Join(dir, name))
		return err == nil || strings.EqualFold(name, added)
	}
	return has("HEAD") && (has("objects") && has("refs") || has("commondir")) && ProtectedName(Join(dir, "config.worktree")) == ""
}

// WithRepository returns a copy of the policy that protects dir as it does a bare repository named *.git.
func (p *Policy) WithRepository(dir string) *Policy {
	with := *p
	if alias := (Alias{dir, dir + ".git"}); !slices.Contains(p.Aliases, alias) {
		with.Aliases = append(slices.Clip(p.Aliases), alias)
	}
	return &with
}

func (s *Survey) inspectUnnamed(dir string) {
	if IsUnnamedRepository(dir, "") {
		s.protect(dir, dir+".git")
	}
}
