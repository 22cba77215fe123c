package gate

import (
	"math"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"svc/policy"
)

const (
	surveyAtOnce   = 25_000      // entries of the write grants that the job's first change waits for
	surveyPatience = time.Second // for the rest; see result
)

// aliasSurvey finds the targets of protected symlinks and of git's settings deep in the write grants.
// A larger tree is finished in the background; until then the folders above each change are looked at directly.
type aliasSurvey struct {
	done, waited bool
	background   chan policy.Findings
	direct       *policy.Survey
	seen         map[string]bool
}

// learnAliases brings the policy up to date for a change at target, and reports whether that may have altered it.
func (g *Gate) learnAliases(target string) bool {
	a := &g.aliases
	if a.done {
		return false
	}
	// git's own files are no reason to search: even `git status` takes a lock.
	workTree, below, inGit := strings.Cut(target, "/.git/")
	if inGit = inGit && !strings.Contains(below, "config") && !strings.Contains(below, "hooks"); inGit {
		target = workTree + "/.git"
	} else if a.background == nil {
		survey := g.Policy.NewSurvey()
		if g.Policy.Adopt(survey.Advance(surveyAtOnce)); survey.Done() {
			*a = aliasSurvey{done: true}
			return true
		}
		a.background = make(chan policy.Findings, 1)
		go func(found chan<- policy.Findings) { found <- survey.Advance(math.MaxInt) }(a.background)
	}
	if found, ok := a.result(target, inGit); ok {
		g.Policy.Adopt(found)
		*a = aliasSurvey{done: true}
		return true
	}
	if a.direct == nil {
		a.direct, a.seen = g.Policy.NewSurvey(), map[string]bool{}
	}
	for dir := path.Dir(target); dir != "/" && !a.seen[dir]; dir = path.Dir(dir) {
		a.seen[dir] = true
		g.Policy.Adopt(a.direct.Folder(dir))
	}
	return true
}

// result returns what the background survey found, if it has ended. It is waited for, once, when target is a file
// that a protected symlink elsewhere may well point to: one that exists, and is not git's own.
func (a *aliasSurvey) result(target string, inGit bool) (found policy.Findings, ok bool) {
	if len(a.background) == 0 && (a.waited || inGit || unix.Lstat(target, new(unix.Stat_t)) != nil) {
		return found, false
	}
	a.waited = true
	select {
	case found = <-a.background:
		return found, true
	case <-time.After(surveyPatience):
		return found, false
	}
}

// learnRepository protects the hook folders that the user's own git settings give a new repository.
func (g *Gate) learnRepository(gitDir string) {
	if len(g.Policy.HooksPaths) > 0 {
		g.Policy.Adopt(g.Policy.NewSurvey().Folder(path.Dir(gitDir)))
	}
}
