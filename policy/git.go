package policy

import (
	"io/fs"
	"path/filepath"
	"strings"

	"svc/policy/gitconfig"
)

const maxIncludeDepth = 10 // git's own

// addWorktree grants the git folder of a linked worktree or submodule, if that folder points back at dir.
func (r *resolver) addWorktree() error {
	dir := r.grants[0].Rule
	pointer := Join(dir.Path, ".git")
	if e := r.disk.lstat(pointer); !e.exists || !e.mode.IsRegular() {
		return nil
	}
	gitDir := r.disk.follow(pointer, "gitdir:")
	shared := r.disk.follow(Join(gitDir, "commondir"), "")
	switch {
	case gitDir == "":
		return nil
	case r.disk.follow(Join(gitDir, "gitdir"), "") == pointer && filepath.Dir(gitDir) == Join(shared, "worktrees"):
	case r.disk.worktreeOf(gitDir) == dir.Path:
		shared = gitDir
	default:
		return nil
	}
	// Such a folder needs no grant, would open too much, or is no repository.
	if Within(shared, dir.Path) || Within(r.Home, shared) || !r.disk.lstat(Join(shared, "objects")).exists {
		return nil
	}
	rule := Rule{Access: Read, Key: KeyRead, Source: "git worktree"}
	if r.decideByRules(dir.Path).Access == Write {
		rule.Access, rule.Key = Write, KeyWrite
	}
	_, err := r.add(shared, rule)
	return err
}

// implyWorktrees shows the job the .git files of a repository's other worktrees. Git would take those for deleted,
// and `git gc` or `git worktree prune` would throw away their HEAD and index.
func (r *resolver) implyWorktrees() {
	for _, root := range r.WriteRoots() {
		for _, worktrees := range []string{Join(root, ".git/worktrees"), Join(root, "worktrees")} {
			for _, e := range listFolder(worktrees, MaxPaths) {
				// The job can write the way there, but not the way back.
				gitDir := Join(worktrees, e.Name())
				if pointer := r.disk.follow(Join(gitDir, "gitdir"), ""); filepath.Base(pointer) == ".git" && r.disk.follow(pointer, "gitdir:") == gitDir {
					r.imply(pointer, "git worktree", false)
				}
			}
		}
	}
}

// pointerIn returns the path that one of git's one-line files holds, or "".
func pointerIn(file, prefix string) string {
	text, err := readSettings(file)
	target, ok := strings.CutPrefix(string(text), prefix)
	if target = strings.TrimSpace(target); err != nil || !ok || target == "" {
		return ""
	}
	return relativeTo(filepath.Dir(file), target)
}

func (d disk) follow(file, prefix string) string {
	target := pointerIn(file, prefix)
	if at, err := d.resolve(target); target != "" && err == nil {
		return at.path
	}
	return ""
}

func (d disk) worktreeOf(gitDir string) string {
	for _, e := range readGitConfig(Join(gitDir, "config")) {
		if e.Is("core", "worktree") {
			at, _ := d.resolve(relativeTo(gitDir, e.Value))
			return at.path
		}
	}
	return ""
}

// readGitConfig returns the entries before the first error, which are all that git could act on.
func readGitConfig(file string) []gitconfig.Entry {
	text, err := readSettings(file)
	if err != nil {
		return nil
	}
	entries, _ := gitconfig.Parse(text)
	return entries
}

// gitSettings is what one config file and its includes point to.
type gitSettings struct {
	includes, hooksPaths, inputs []string
}

func (s *gitSettings) read(file, home string, depth int) {
	for _, e := range readGitConfig(file) {
		value := e.Value
		if strings.HasPrefix(value, "~/") {
			value = home + value[1:]
		}
		switch {
		case value == "":
		case e.Is("include", "path") || e.Is("includeif", "path"):
			included := relativeTo(filepath.Dir(file), value)
			if len(s.includes) < MaxPaths && depth < maxIncludeDepth {
				s.includes = append(s.includes, included)
				s.read(included, home, depth+1)
			}
		case e.Is("core", "hookspath"):
			s.hooksPaths = append(s.hooksPaths, value)
		case e.Is("core", "excludesfile"), e.Is("core", "attributesfile"), e.Is("commit", "template"), e.Is("init", "templatedir"):
			s.inputs = append(s.inputs, value)
		}
	}
}

// addUserGit opens what the user's git settings point to, and protects the part of it that runs code.
func (r *resolver) addUserGit(s *Survey) {
	var user gitSettings
	for _, file := range []string{"/etc/gitconfig", Join(r.Home, ".config/git/config"), Join(r.Home, ".gitconfig")} {
		user.read(file, r.Home, 0)
	}
	for _, included := range user.includes {
		r.imply(included, "git's settings", false)
		s.protect(included, Join(r.Home, ".gitconfig"))
	}
	for _, input := range user.inputs {
		r.imply(input, "git's settings", false)
	}
	for _, hooks := range user.hooksPaths {
		if !filepath.IsAbs(hooks) {
			r.HooksPaths = append(r.HooksPaths, hooks)
			continue
		}
		r.imply(hooks, "git's settings", false)
		s.protectHooks(hooks, Join(r.Home, ".git"))
	}
	s.judge.HooksPaths = r.HooksPaths
}

// inspectRepository protects what the git folder of a work tree points to. as is the name that it goes by.
func (s *Survey) inspectRepository(gitDir, as string) {
	var repo gitSettings
	dirs := []string{gitDir}
	if shared := pointerIn(Join(gitDir, "commondir"), ""); shared != "" {
		s.protect(shared, as)
		dirs = append(dirs, shared)
	}
	for _, dir := range dirs {
		repo.read(Join(dir, "config"), s.judge.Home, 0)
		repo.read(Join(dir, "config.worktree"), s.judge.Home, 0)
	}
	for _, included := range repo.includes {
		s.protect(included, Join(as, "config.worktree"))
	}
	workTree := filepath.Dir(as)
	if filepath.Base(as) != ".git" {
		workTree = gitDir // bare
	}
	for _, hooks := range append(repo.hooksPaths, s.judge.HooksPaths...) {
		s.protectHooks(relativeTo(workTree, hooks), as)
	}
}

func (s *Survey) protectHooks(hooks, gitDir string) {
	// Husky's hooks are one-line stubs for the scripts in the folder above them.
	if hooks = strings.TrimSuffix(hooks, "/"); strings.HasSuffix(hooks, "/.husky/_") {
		hooks = filepath.Dir(hooks)
	}
	if s.disk.lstat(hooks).mode&fs.ModeDevice == 0 {
		s.protect(hooks, Join(gitDir, "hooks"))
	}
}
