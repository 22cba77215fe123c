package gate

import (
	"path"

	"svc/policy"
)

// surveyAtOnce is how many entries of the write grants the job's first change waits for.
const surveyAtOnce = 25_000

// aliasSurvey finds the targets of protected symlinks and of git's settings deep in the write grants.
// A larger tree is finished in the background; until then the folders above each change are looked at directly.
type aliasSurvey struct {
	started, done bool
	background    chan policy.Findings
	direct        *policy.Survey
	seen          map[string]bool
}

// learnAliases brings the policy up to date for a change at target, and reports whether that may have altered it.
func (g *Gate) learnAliases(target string) bool {
	a := &g.aliases
	if a.done {
		return false
	}
	if !a.started {
		survey := g.Policy.NewSurvey()
		g.Policy.Adopt(survey.Advance(surveyAtOnce))
		if a.started, a.done = true, survey.Done(); a.done {
			return true
		}
		a.background, a.direct, a.seen = make(chan policy.Findings, 1), g.Policy.NewSurvey(), map[string]bool{}
		go func(found chan<- policy.Findings) {
			found <- survey.Advance(1 << 62)
		}(a.background)
	}
	select {
	case found := <-a.background:
		g.Policy.Adopt(found)
		*a = aliasSurvey{done: true}
	default:
		for dir := path.Dir(target); dir != "/" && !a.seen[dir]; dir = path.Dir(dir) {
			a.seen[dir] = true
			g.Policy.Adopt(a.direct.Folder(dir))
		}
	}
	return true
}

// learnRepository protects the hook folders that the user's own git settings give a new repository.
func (g *Gate) learnRepository(gitDir string) {
	if len(g.Policy.HooksPaths) > 0 {
		g.Policy.Adopt(g.Policy.NewSurvey().Folder(path.Dir(gitDir)))
	}
}
