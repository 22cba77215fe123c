package policy

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"svc/internal/fsx"
)

// Verdict is the access that a path has, and the reason.
type Verdict struct {
	Access  Access
	Key     Key
	Subject string // the deciding rule's path or glob, or the protected name
	Origin  Origin
}

// Rule names the reason in a few words, as events and `svc explain` show it.
func (v Verdict) Rule() string {
	if v.Subject == "" || v.Key == KeyUngranted {
		return string(v.Key)
	}
	return string(v.Key) + " " + v.Subject
}

// Decide says what the job may do with a resolved path.
func (p *Policy) Decide(path string) Verdict {
	v := p.decideByRules(path)
	if v.Access == Write && v.Key != KeyScratch {
		if c := p.classifyUnder(v, path); c.protected != nil {
			return protectedVerdict(c.protected)
		}
	}
	return v
}

// IsClosed reports whether the job may not even read a resolved path. It is quicker than Decide.
func (p *Policy) IsClosed(path string) bool { return p.decideByRules(path).Access == Closed }

// DecideEntry says whether the job may make, change or remove a file, folder or symlink at a resolved path.
// Beyond Decide, it refuses the entries that would redirect a protected or restricted path elsewhere.
func (p *Policy) DecideEntry(path string, kind fs.FileMode) Verdict {
	v := p.decideByRules(path)
	if v.Access != Write {
		return v
	}
	isLink := kind&fs.ModeSymlink != 0
	if v.Key != KeyScratch {
		switch c := p.classifyUnder(v, path); {
		case c.protected != nil:
			return protectedVerdict(c.protected)
		case c.gitPointer && !kind.IsDir():
			return protectedVerdict(&Name{Name: GitPointer})
		case c.pointerOf != nil && !kind.IsDir():
			return protectedVerdict(c.pointerOf)
		case isLink && c.inGit == gitData && isSubmodulesProbe(path): // DecideLink judges its text
		case c.leadsTo != nil && isLink:
			return protectedVerdict(c.leadsTo)
		case (c.inGit == gitStructure && !kind.IsDir()) || (c.inGit != gitFree && isLink):
			return protectedVerdict(&gitOther)
		}
	}
	for _, link := range p.Links {
		if link.Pinned && (link.Path == path || (isLink && fsx.Within(link.Path, path))) {
			return Verdict{Access: Read, Key: KeyProtected, Subject: "link " + link.Path}
		}
	}
	if isLink {
		return p.decideLinkAbove(path, v)
	}
	return v
}

// decideLinkAbove refuses a symlink instead of a folder that leads to something restricted.
func (p *Policy) decideLinkAbove(path string, otherwise Verdict) Verdict {
	for i := range p.Rules {
		r := &p.Rules[i]
		if r.Restricts() && (fsx.Within(r.Path, path) || (r.FoldCase && fsx.Within(fsx.Fold(r.Path), fsx.Fold(path)))) {
			return Verdict{Access: Read, Key: r.Key, Subject: r.Pattern(), Origin: r.Origin}
		}
	}
	for _, alias := range p.Aliases {
		if fsx.Within(alias.Target, path) {
			return Verdict{Access: Read, Key: KeyProtected, Subject: "target of " + alias.As}
		}
	}
	for _, tree := range p.SubmoduleTrees {
		if fsx.Within(p.foldCase(tree), p.foldCase(path)) {
			return Verdict{Access: Read, Key: KeyProtected, Subject: "link: git would check a submodule out through it"}
		}
	}
	return otherwise
}

// DecideMove says whether a folder may be renamed from or to a resolved path. What it holds is judged separately.
func (p *Policy) DecideMove(path string) Verdict {
	v := p.DecideEntry(path, fs.ModeDir)
	if v.Access == Write && v.Key != KeyScratch {
		switch c := p.classifyUnder(v, path); {
		case c.leadsTo != nil && !c.leadsTo.startsInHome(filepath.Base(path)):
			return protectedVerdict(c.leadsTo)
		case c.inGit == gitStructure:
			return protectedVerdict(&gitOther)
		}
	}
	return v
}

// DecideHiding says whether a folder may be made unreadable. The next run's scan could not look into it,
// and would miss what the protected names there point to.
func (p *Policy) DecideHiding(dir string) Verdict {
	if isDotGit(filepath.Base(dir)) && !slices.Contains(p.Unprotected, GitConfig) && !p.isInArchive(dir) {
		return Verdict{Access: Read, Key: KeyProtected, Subject: GitConfig}
	}
	for _, alias := range p.Aliases {
		if fsx.Within(alias.As, dir) || fsx.Within(alias.Target, dir) {
			return Verdict{Access: Read, Key: KeyProtected, Subject: "target of " + alias.As}
		}
	}
	for _, link := range p.Links {
		if link.Pinned && fsx.Within(link.Path, dir) {
			return Verdict{Access: Read, Key: KeyProtected, Subject: "link " + link.Path}
		}
	}
	return p.Decide(dir)
}

// IsGrant reports whether the verdict lets the job write the user's own files.
func (v Verdict) IsGrant() bool {
	return v.Access == Write && v.Key != KeyScratch && v.Key != KeyDevice
}

func protectedVerdict(n *Name) Verdict {
	return Verdict{Access: Read, Key: KeyProtected, Subject: n.Name, Origin: Origin{Kind: FromSvc}}
}

// decideByRules lets the most specific rule win, and on a tie the stricter one.
func (p *Policy) decideByRules(path string) Verdict {
	var best, readonly *Rule
	bestDepth, readonlyDepth := -1, -1
	for i := range p.Rules {
		r := &p.Rules[i]
		if n := len(r.Path); !r.FoldCase && (n > len(path) || path[n-1] != r.Path[n-1]) {
			continue // nearly every rule, and the gate asks on each change
		}
		depth := r.match(path)
		switch {
		case depth < 0:
		case r.Access == Read && r.Restricts():
			if depth > readonlyDepth {
				readonly, readonlyDepth = r, depth
			}
		case depth > bestDepth, depth == bestDepth && r.Access < best.Access:
			best, bestDepth = r, depth
		}
	}
	if best == nil {
		return Verdict{Access: Closed, Key: KeyUngranted}
	}
	if best.Access == Write && readonlyDepth >= bestDepth {
		best = readonly
	}
	return Verdict{Access: best.Access, Key: best.Key, Subject: best.Pattern(), Origin: best.Origin}
}

// match returns how many components of path the rule names, or -1 if it does not apply.
func (r *Rule) match(path string) int {
	root, glob := r.Path, r.Glob
	if r.FoldCase {
		path, root, glob = fsx.Fold(path), fsx.Fold(root), fsx.Fold(glob)
	}
	if !fsx.Within(path, root) {
		return -1
	}
	if glob == "" {
		return depthOf(root)
	}
	if strings.HasSuffix(path, ".lock") && strings.Contains(path, "/.git/") && r.SparesGitLocks() {
		return -1
	}
	// A match covers all below it, so try the path and then each folder above it.
	for rest := strings.TrimPrefix(path[len(root):], "/"); rest != ""; {
		if doublestar.MatchUnvalidated(glob, rest) {
			return depthOf(root) + 1 + strings.Count(rest, "/")
		}
		rest = rest[:max(strings.LastIndexByte(rest, '/'), 0)]
	}
	return -1
}

func depthOf(path string) int {
	if path == "/" {
		return 0
	}
	return strings.Count(path, "/")
}
