package seatbelt

import (
	"path/filepath"
	"slices"
	"strings"

	"svc/policy"
)

// Seatbelt sees a rename as removing one name and creating another, and never looks inside what is moved.
// So a folder that must not be moved cannot be made or removed either.
const moving = "file-write-create file-write-unlink"

const (
	isFolder  filter = "(vnode-type DIRECTORY)"
	isSymlink filter = "(vnode-type SYMLINK)"
)

// namePatterns returns a protected name's patterns, in which ** is one or more folders, as globs.
func namePatterns(n policy.Name) (patterns []pattern) {
	for _, spelling := range n.Spellings() {
		patterns = append(patterns, strings.Split(strings.ReplaceAll(spelling, anyDepth, "*/"+anyDepth), "/"))
	}
	return patterns
}

// protect keeps the protected names as they are, at any depth of the write grants.
func (w *writer) protect() {
	grants := w.writeGrants()
	if grants == nil {
		return
	}
	var names, folders, links []filter
	packages := "/(" + strings.Join(policy.Packages, "|") + ")/"
	for _, n := range w.policy.Protected() {
		for _, p := range namePatterns(n) {
			at := func(expression string) filter {
				if n.Shipped {
					return allOf(regex(expression), not(regex(packages)))
				}
				return regex(expression)
			}
			if names = append(names, covered(n, p, at)); n.Shipped { // a folder of packages within the name lifts nothing
				names = append(names, regex(p.regex(disguisedLetters)+"("+oneName+")*"+packages))
			}
			for _, way := range waysTo(p) {
				leads := at(way.regex(disguisedLetters) + "$")
				if links = append(links, leads); !slices.Contains(policy.HomeFolders, way[0]) && way[len(way)-1] != anyDepth {
					folders = append(folders, leads)
				}
			}
		}
		if n.Name == policy.GitPointer {
			names = append(names, allOf(regex(pattern{n.Name}.regex(plainLetters)+"$"), not(isFolder)))
		}
		for _, alias := range w.policy.Aliases {
			names = append(names, w.aliased(n, alias)...)
		}
	}
	links = slices.DeleteFunc(links, func(f filter) bool { return slices.Contains(folders, f) })
	inGrants := anyOf(grants...)
	w.comment("Protected names, in any spelling that the volume takes for them.")
	w.denyWithin(inGrants, writing, names)
	w.comment("The folders that they lie in are not swapped for others, or for symlinks.")
	w.denyWithin(inGrants, moving, folders)
	w.denyWithin(allOf(inGrants, isSymlink), moving, links)
}

func (w *writer) denyWithin(scope filter, operations string, filters []filter) {
	if len(filters) == 0 {
		return
	}
	list := filter("(require-any")
	for _, f := range distinct(filters) {
		list += "\n    " + f
	}
	w.rule(deny, operations, allOf(scope, list+")"))
}

// writeGrants matches where protected names apply: in a write grant, outside any scratch folder within it.
func (w *writer) writeGrants() (grants []filter) {
	for _, grant := range w.policy.Rules {
		if !grant.IsWriteGrant() {
			continue
		}
		terms := []filter{w.path("subpath", grant.Path)}
		for _, r := range w.policy.Rules {
			if r.Key == policy.KeyScratch && within(r.Path, grant.Path) {
				terms = append(terms, not(w.path("subpath", r.Path)))
			}
		}
		grants = append(grants, allOf(terms...))
	}
	return grants
}

// covered matches a name's pattern and all below it, but for git's sample hooks.
func covered(n policy.Name, p pattern, at func(expression string) filter) filter {
	name := p.regex(disguisedLetters)
	if n.Name != policy.GitHooks {
		return at(name + orBelow)
	}
	return anyOf(at(name+"($|"+oneName+"/)"), allOf(at(name+oneName+"$"), not(regex(plainLetters(".sample")+"$"))))
}

// waysTo returns the patterns of the folders that a protected name lies in.
func waysTo(p pattern) (ways []pattern) {
	for end := 1; end < len(p); end++ {
		ways = append(ways, p[:end])
	}
	return ways
}

// aliased matches what a name protects in the target of a symlink or of one of git's pointers.
func (w *writer) aliased(n policy.Name, alias policy.Alias) (filters []filter) {
	var left []pattern
	for _, name := range components(alias.As) {
		if slices.ContainsFunc(left, pattern.matchesEmpty) {
			return []filter{w.path("subpath", alias.Target)}
		}
		if left = advance(append(left, namePatterns(n)...), name); n.Shipped && slices.Contains(policy.Packages, name) {
			return nil
		}
	}
	for _, p := range left {
		filters = append(filters, covered(n, p, func(expression string) filter { return w.under(alias.Target, expression) }))
		for _, way := range waysTo(p) {
			filters = append(filters, allOf(w.under(alias.Target, way.regex(disguisedLetters)+"$"), isSymlink))
		}
	}
	if n.Name == policy.GitPointer && strings.EqualFold(filepath.Base(alias.As), n.Name) {
		filters = append(filters, allOf(w.path("literal", alias.Target), not(isFolder)))
	}
	return filters
}
