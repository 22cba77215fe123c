package importer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"svc/daemon/job"
	"svc/policy"
)

// proposal is the fence that an imported job starts with.
type proposal struct {
	read, write, hosts []string
	// What the job names but does not plainly need.
	maybeRead, maybeWrite, maybeHosts []string
	closed                            []string // credentials that it names
}

// grantor knows which paths an import may open.
type grantor struct {
	job.Dirs
	homes   []string // as spelled and resolved
	guarded []string // credentials and svc's own folders, likewise, with their case folded
}

func newGrantor(dirs job.Dirs) grantor {
	g := grantor{Dirs: dirs, homes: spellings(dirs.Home)}
	for _, path := range slices.Concat(policy.Credentials("linux", dirs.Home), policy.Credentials("darwin", dirs.Home), []string{dirs.Config, dirs.State, dirs.Data}) {
		for _, spelled := range spellings(path) {
			g.guarded = append(g.guarded, policy.Fold(spelled))
		}
	}
	slices.Sort(g.guarded)
	g.guarded = slices.Compact(g.guarded)
	return g
}

func spellings(path string) []string {
	if resolved, _, err := policy.RealPath(path); err == nil && resolved != path {
		return []string{path, resolved}
	}
	return []string{path}
}

// asOwn also spells a path in someone else's home as if it were in this one: the file may come from another machine.
func (g grantor) asOwn(path string) []string {
	all := spellings(path)
	if parts := strings.SplitN(path, "/", 4); len(parts) == 4 && among(parts[1], "home Users") {
		all = append(all, filepath.Join(g.Home, parts[3]))
	}
	return all
}

// isSystemPath is true of what every job may read already, and no job should write.
func isSystemPath(path string) bool {
	return policy.WithinAny(path, []string{"/usr", "/bin", "/sbin", "/lib", "/etc", "/dev", "/proc", "/sys", "/nix", "/System", "/private/etc", "/opt/homebrew"})
}

func (g grantor) isGuarded(path string) bool {
	return slices.ContainsFunc(g.asOwn(path), func(spelled string) bool {
		return policy.WithinAny(policy.Fold(spelled), g.guarded)
	})
}

const sharedFolders = "/ /home /Users /root /private /tmp /var /var/tmp /private/var/tmp /run /opt /mnt /media /Volumes /Library /Applications /usr /etc"

// isBroad is true of anyone's home, and of the folders that hold a credential or are shared by all programs.
func (g grantor) isBroad(path string) bool {
	return slices.ContainsFunc(g.asOwn(path), func(spelled string) bool {
		folded := policy.Fold(spelled)
		holds := func(inner string) bool { return policy.Within(policy.Fold(inner), folded) }
		return among(filepath.Dir(spelled), "/home /Users /private") || among(spelled, sharedFolders) ||
			slices.ContainsFunc(g.homes, holds) || slices.ContainsFunc(g.guarded, holds)
	})
}

func (g grantor) mayOpen(path string) bool { return !g.isBroad(path) && !g.isGuarded(path) }

// mayWrite also refuses the places from which code runs later.
func (g grantor) mayWrite(path string) bool {
	return g.mayOpen(path) && !slices.ContainsFunc(spellings(path), func(spelled string) bool {
		return isSystemPath(spelled) || filepath.Base(spelled) == "bin" || policy.ProtectedName(spelled) != ""
	})
}

// mayHoldSecrets goes by a file's name. Whether the job may read such a file is for its owner to say.
func mayHoldSecrets(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return policy.ProtectedName(path) != "" || strings.HasPrefix(name, ".env") || among(filepath.Ext(name), ".env .pem .key") || name == "env" ||
		isSecretName(name)
}

func (g grantor) propose(s *survey, dir string, dirWritable bool) proposal {
	var p proposal
	for _, path := range s.writes {
		switch {
		case dirWritable && policy.Within(path, dir), policy.Within(path, "/dev"):
		case g.mayWrite(path):
			add(&p.write, path)
		case !g.isBroad(path) && !g.isGuarded(path):
			add(&p.maybeWrite, path)
		}
	}
	for _, path := range s.programs {
		if folder := g.programFolder(path, slices.Contains(s.scripts, path)); !isSystemPath(path) && g.mayOpen(folder) {
			add(&p.read, folder)
		}
	}
	for _, path := range s.reads {
		if isSystemPath(path) || !g.mayOpen(path) {
			continue
		}
		if mayHoldSecrets(path) {
			add(&p.maybeRead, path)
		} else {
			add(&p.read, path)
		}
	}
	for _, path := range slices.Concat(s.mentions, s.reads, s.writes) {
		if g.isGuarded(path) {
			add(&p.closed, path)
		}
	}
	for _, path := range s.mentions {
		// Much that starts with a slash is no path: a pattern, an agent's slash command.
		top, _, _ := strings.Cut(path[1:], "/")
		if _, err := os.Stat("/" + top); (err == nil || among(top, "Users home Volumes")) && !isSystemPath(path) && g.mayOpen(path) {
			add(&p.maybeRead, path)
		}
	}
	p.write = outermost(p.write, nil)
	p.read = outermost(p.read, append(slices.Clone(p.write), dir))
	p.maybeRead = outermost(p.maybeRead, slices.Concat(p.read, p.write, p.maybeWrite, []string{dir}))
	p.hosts = validHosts(s.hosts, nil)
	p.maybeHosts = validHosts(s.mentionedHosts, p.hosts)
	return p
}

// programFolder is what a program needs to read of its surroundings: a script its folder, Python its environment.
func (g grantor) programFolder(program string, isScript bool) string {
	folder := filepath.Dir(program)
	if _, err := os.Stat(filepath.Join(filepath.Dir(folder), "pyvenv.cfg")); err == nil {
		folder = filepath.Dir(folder)
	} else if _, err := os.Stat(program); err == nil && !isScript {
		return program
	}
	if !g.mayOpen(folder) || among(filepath.Base(folder), "Desktop Documents Downloads") {
		return program
	}
	return folder
}

// outermost drops the paths that another of them, or one of covered, holds.
func outermost(paths, covered []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		holds := func(folder string) bool { return folder != "" && policy.Within(path, folder) }
		return slices.ContainsFunc(covered, holds) || slices.ContainsFunc(paths, func(other string) bool { return other != path && holds(other) })
	})
}

func validHosts(hosts, except []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool {
		_, err := policy.ParseHostPattern(host)
		return err != nil || strings.Contains(host, "*") || slices.Contains(except, host)
	})
}
