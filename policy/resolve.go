package policy

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"svc/internal/fsx"
	"svc/internal/hint"
)

// resolver builds one Policy.
type resolver struct {
	*Policy
	req    Request
	disk   disk
	grants []located // checked once every writable path is known

	toolchains []string // those that are opened as a whole
}

// located is a rule with the symlinks that its path led through.
type located struct {
	Rule
	links []fsx.Link
}

// Resolve turns a request into a policy. It reads the disk and changes nothing.
func Resolve(req Request) (*Policy, error) {
	p := &Policy{OS: req.OS, NoNamespaces: req.NoNamespaces}
	r := &resolver{Policy: p, req: req, disk: disk{fsx.Resolver{Cache: map[string]fsx.Node{}}}}
	for _, step := range []func() error{
		r.checkLimit, r.addHome, r.addScratch, r.addDir, r.addLayers, r.addCheckout, r.addGuarded, r.checkGrants,
		r.checkArchives,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	r.addImplied()
	if err := r.closeLogins(); err != nil {
		return nil, err
	}
	r.addPrivate()
	if err := r.findAliases(); err != nil {
		return nil, err
	}
	if v := r.Decide(r.Dir); v.Key == KeyProtected {
		return nil, hint.With(fmt.Errorf("dir %s lies in the protected name %s", r.Dir, v.Subject),
			"choose another folder, or add unprotect = [%q] under [fence]", v.Subject)
	} else if v.Access == Closed {
		return nil, hint.With(fmt.Errorf("dir %s is closed by %s", r.Dir, v.Rule()),
			"choose another folder, or narrow that rule")
	}
	slices.SortStableFunc(r.Rules, func(a, b Rule) int {
		return cmp.Or(depthOf(a.Path)-depthOf(b.Path), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Glob, b.Glob))
	})
	var err error
	r.Network, err = resolveNetwork(req.Layers)
	return r.Policy, err
}

func (r *resolver) checkLimit() error {
	count := 0
	for _, l := range r.req.Layers {
		if !l.Origin.IsPreset() {
			count += l.PathCount()
		}
	}
	if count > MaxPaths {
		return hint.With(fmt.Errorf("the fence has %d paths, and the limit is %d", count, MaxPaths),
			"grant a common parent folder instead")
	}
	return nil
}

func (r *resolver) addHome() error {
	home, err := r.disk.Resolve(r.req.Home)
	r.Home = home.Path
	r.noteLinks(home.Links, Link{})
	return err
}

func (r *resolver) addDir() error {
	rule := Rule{Access: Write, Key: KeyDir}
	if r.req.Clone != "" {
		rule = Rule{Access: Read, Key: KeyRead, Origin: Origin{Kind: FromClone}}
	}
	dir, err := r.add(r.req.Dir, rule)
	switch {
	case err != nil:
		return err
	case fsx.Within(r.foldCase(r.Home), r.foldCase(dir.Path)):
		return hint.With(fmt.Errorf("dir %s would open all of your home folder", dir.Path),
			"work in a project's folder, and grant more with write or read")
	case !dir.IsDir && (dir.Exists || !fsx.Within(r.req.Dir, r.req.Data)): // svc makes those in Data on the first run
		return hint.With(fmt.Errorf("dir %s is not a folder", r.req.Dir), "create it, or correct dir")
	case r.req.Clone != "":
		dir, err = r.add(r.req.Clone,
			Rule{Access: Write, Key: KeyScratch, Origin: Origin{Kind: FromClone}, Implied: true})
	}
	r.Dir = dir.Path
	return err
}

func (r *resolver) addLayers() error {
	for _, l := range r.req.Layers {
		lists := []struct {
			paths []string
			Rule
		}{
			{l.Write, Rule{Access: Write, Key: KeyWrite}},
			{l.Archive, Rule{Access: Write, Key: KeyArchive}},
			{l.Read, Rule{Access: Read, Key: KeyRead}},
			{l.Readonly, Rule{Access: Read, Key: KeyReadonly}},
			{l.Deny, Rule{Access: Closed, Key: KeyDeny}},
		}
		for _, list := range lists {
			if l.Origin.IsPreset() && list.Key == KeyRead {
				continue // see addImplied
			}
			list.Origin = l.Origin
			for _, path := range list.paths {
				if err := r.addListed(path, list.Rule); err != nil {
					return err
				}
			}
		}
		if err := r.addUnprotected(l); err != nil {
			return err
		}
		if err := r.addSockets(l); err != nil {
			return err
		}
		r.MacOS = append(r.MacOS, l.MacOS...)
	}
	slices.Sort(r.MacOS)
	r.MacOS = slices.Compact(r.MacOS)
	return nil
}

func (r *resolver) addListed(path string, rule Rule) error {
	root, glob := r.splitGlob(path)
	literal := glob == "" || r.disk.Lstat(path).Exists
	switch {
	case !rule.Restricts() && !literal && strings.Contains(glob, "*"):
		return hint.With(fmt.Errorf("%s %s: only readonly and deny take globs", rule.Key, path),
			"name the folder instead")
	case literal || !rule.Restricts():
		// A name such as [id] may be meant literally, so a restriction takes it both ways.
		_, err := r.add(path, rule)
		if err != nil || glob == "" || !rule.Restricts() {
			return err
		}
	case !doublestar.ValidatePattern(glob):
		return hint.With(fmt.Errorf("%s %s is not a valid glob", rule.Key, path),
			"close its brackets, or escape them with a backslash")
	}
	rule.Glob = glob
	_, err := r.add(root, rule)
	return err
}

// splitGlob finds the first component with a wildcard. The names of dir and home are never patterns.
func (r *resolver) splitGlob(path string) (root, glob string) {
	literal := 0
	for _, base := range []string{r.req.Home, r.req.Dir, r.req.Clone} {
		if base != "" && fsx.Within(path, base) {
			literal = max(literal, len(base))
		}
	}
	wildcard := strings.IndexAny(path[literal:], "*?[{")
	if wildcard < 0 {
		return path, ""
	}
	slash := strings.LastIndexByte(path[:literal+wildcard], '/')
	return path[:slash+1], path[slash+1:]
}

// add resolves path and appends the rule for it.
func (r *resolver) add(path string, rule Rule) (Rule, error) {
	g, err := r.locate(path, rule)
	if err != nil {
		return rule, err
	}
	r.Rules = append(r.Rules, g.Rule)
	if rule.Key == KeyDeny && rule.Glob == "" && !g.IsDir {
		r.denyLinks(g)
	}
	isUsersGrant := !rule.Restricts() && !rule.Implied
	if isUsersGrant {
		r.grants = append(r.grants, g)
	}
	r.noteLinks(g.links, Link{Pinned: rule.Restricts(), Granting: isUsersGrant})
	return g.Rule, nil
}

// denyLinks closes the symlinks that stand for a closed file, since saving it anew may replace them with its text.
func (r *resolver) denyLinks(g located) {
	for _, link := range g.links {
		if at, _ := r.disk.Resolve(link.Path); at.Path == g.Path {
			rule := g.Rule
			rule.Path, rule.Typed = link.Path, ""
			r.Rules = append(r.Rules, rule)
		}
	}
}

func (r *resolver) locate(path string, rule Rule) (located, error) {
	if !filepath.IsAbs(path) {
		return located{}, fmt.Errorf("%s %q is not an absolute path", rule.Key, path)
	}
	at, err := r.disk.Resolve(path)
	if err == nil && !utf8.ValidString(at.Path+path) {
		err = hint.With(fmt.Errorf("%s %q is not valid UTF-8", rule.Key, at.Path),
			"rename it, or name a folder above it")
	}
	rule.Path, rule.Exists, rule.IsDir = at.Path, at.Exists, at.Mode.IsDir()
	if len(at.Links) > 0 {
		rule.Typed = filepath.Clean(path)
	}
	rule.FoldCase = r.OS == Darwin || (rule.Restricts() && !rule.Implied && ignoresCase(at.Path))
	return located{rule, at.Links}, err
}

// noteLinks records symlinks, with the flags of like.
func (p *Policy) noteLinks(links []fsx.Link, like Link) {
	for _, link := range links {
		i := slices.IndexFunc(p.Links, func(l Link) bool { return l.Path == link.Path })
		if i < 0 {
			i = len(p.Links)
			p.Links = append(p.Links, Link{Path: link.Path, Target: link.Target})
		}
		p.Links[i].Pinned = p.Links[i].Pinned || like.Pinned
		p.Links[i].Granting = p.Links[i].Granting || like.Granting
	}
}

func (r *resolver) addUnprotected(l Layer) error {
	for _, name := range l.Unprotect {
		bare := strings.TrimSuffix(name, "/")
		i := slices.IndexFunc(names, func(n Name) bool { return strings.EqualFold(n.Name, bare) })
		if i < 0 {
			return hint.With(fmt.Errorf("unprotect %q is not a protected name", name),
				"spell it as `svc explain` lists it, such as %q", GitHooks)
		}
		if !slices.Contains(r.Unprotected, names[i].Name) {
			r.Unprotected = append(r.Unprotected, names[i].Name)
		}
	}
	return nil
}

func (r *resolver) addSockets(l Layer) error {
	for _, path := range l.Sockets {
		if path == "ssh-agent" {
			path = r.req.SSHAgent
			if path == "" {
				return hint.With(fmt.Errorf("sockets lists ssh-agent, and no agent was found"),
					"start one, or give its socket's path instead")
			}
		}
		g, err := r.locate(path, Rule{Key: "sockets", Access: Read})
		if err != nil {
			return err
		}
		r.Sockets = append(r.Sockets, g.Path)
		r.grants = append(r.grants, g)
		r.noteLinks(g.links, Link{Granting: true})
	}
	return nil
}

// checkGrants refuses a grant that names svc's own files, or that the job could point elsewhere for its next run.
func (r *resolver) checkGrants() error {
	for _, g := range r.grants {
		if r.isOwn(g.Path) {
			return errOwn(g.Key, g.Path)
		}
		if link := r.linkInOwnGrants(g.links); link != "" {
			err := fmt.Errorf("%s %s leads through the symlink %s, which the job could change", g.Key, g.Typed, link)
			return hint.With(err, "if %s is what you mean, name it directly", g.Path)
		}
	}
	return nil
}

// plantedLink returns one of the links that this job or another could have made, or "".
func (r *resolver) plantedLink(links []fsx.Link) string {
	for _, link := range links {
		if r.req.Planted != nil && r.req.Planted(link.Path) && ProtectedName(link.Path) == "" {
			return link.Path
		}
	}
	return r.linkInOwnGrants(links)
}

// linkInOwnGrants returns one of the links that lies where this job writes, or "".
func (r *resolver) linkInOwnGrants(links []fsx.Link) string {
	for _, link := range links {
		for _, rule := range r.Rules {
			if rule.Access == Write && !rule.Private && fsx.Within(r.foldCase(link.Path), r.foldCase(rule.Path)) {
				return link.Path
			}
		}
	}
	return ""
}
