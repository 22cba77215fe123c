package seatbelt

import (
	"slices"

	"svc/policy"
)

// The operations behind the policy's two kinds of access. Linking and cloning are no part of file-write*.
const (
	reading = "file-read* process-exec*"
	writing = "file-write* file-link file-clone"
)

// files writes the policy's path rules.
func (w *writer) files() {
	w.comment("Reading, from the shallowest path to the deepest. dyld lists the root folder.")
	w.rule(allow, "file-read*", each("literal", "/")...)
	w.layers(reading, policy.Read)
	w.rule(allow, reading, w.path("literal", w.Helper))

	w.comment("Writing, in the same order.")
	w.rule(deny, writing)
	w.layers(writing, policy.Write)

	w.ways()
	w.devices()
}

// layers makes the deepest rule win, and on a tie the one that withholds the access.
func (w *writer) layers(operations string, access policy.Access) {
	var grants, limits []policy.Rule
	deepest := 0
	for _, r := range w.policy.Rules {
		switch {
		case r.Access >= access && !r.Restricts():
			grants = append(grants, r)
		case r.Access < access:
			limits = append(limits, r)
		}
		deepest = max(deepest, len(components(r.Path)))
	}
	allows, denies := make([][]filter, deepest+1), make([][]filter, deepest+1)
	for _, grant := range grants {
		depth := len(components(grant.Path))
		allows[depth] = append(allows[depth], w.path("subpath", grant.Path))
	}
	for _, limit := range limits {
		depth := len(components(limit.Path))
		if slices.ContainsFunc(grants, func(grant policy.Rule) bool { return within(limit.Path, grant.Path) }) {
			denies[depth] = append(denies[depth], w.matchesBelow(limit, limit.Path)...)
		}
		// A glob is as deep as what it matches, so it also reaches into the grants below its start.
		for _, grant := range grants {
			if inner := len(components(grant.Path)); limit.Glob != "" && inner > depth && within(grant.Path, limit.Path) {
				denies[inner] = append(denies[inner], w.matchesBelow(limit, grant.Path)...)
			}
		}
	}
	for depth := range allows {
		w.ruleFor(allow, operations, allows[depth])
		w.ruleFor(deny, operations, denies[depth])
	}
}

// matchesBelow returns filters for what a rule matches at dir or deeper.
func (w *writer) matchesBelow(r policy.Rule, dir string) (filters []filter) {
	if r.Glob == "" {
		return []filter{w.path("subpath", dir)}
	}
	patterns := parseGlob(r.Glob)
	for _, name := range components(dir)[len(components(r.Path)):] {
		patterns = advance(patterns, name)
	}
	for _, p := range patterns {
		if p.matchesEmpty() {
			filters = []filter{w.path("subpath", dir)}
			break
		}
		filters = append(filters, w.under(dir, p.regex(plainLetters)+orBelow))
	}
	if r.SparesGitLocks() && filters != nil {
		gitLock := allOf(regex("/"+plainLetters(".git")+"/"), regex(plainLetters(".lock")+"$"))
		return []filter{allOf(anyOf(filters...), not(gitLock))}
	}
	return filters
}

// ways lets the job cross, but not list, the folders and symlinks that lead to what it may use.
func (w *writer) ways() {
	w.comment("The way to each of those can be crossed.")
	filters := each("literal", "/etc", "/tmp", "/var", "/private", "/private/var")
	ends := slices.Concat([]string{w.Helper, w.policy.Home}, w.policy.Sockets)
	for _, link := range w.policy.Links {
		ends = append(ends, link.Path)
	}
	for _, end := range ends {
		filters = append(filters, w.path("literal", end), w.path("path-ancestors", end))
	}
	for _, r := range w.policy.Rules {
		if !r.Restricts() && r.Path != "/" {
			filters = append(filters, w.path("path-ancestors", r.Path))
		}
	}
	w.ruleFor(allow, "file-read-metadata", filters)
}
