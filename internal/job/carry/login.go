package carry

import (
	"slices"
	"strings"
)

// HoldsLogin reports whether a text of any syntax spells out a login, by itself or in an address.
// It is for files that have no list of harmless keys.
func HoldsLogin(text string) bool {
	hasTokenInPath := func(address string) bool {
		address = address[:indexOrEnd(address, spaces+`?#,"'`)]
		return withoutTokens(address) != address
	}
	return spellsOutLogin(text) || withoutLogins(text, false) != text ||
		slices.ContainsFunc(strings.Split(text, schemeEnd)[1:], hasTokenInPath)
}

// withoutLogins leaves the paths and queries of addresses alone, since a command would do something else without them.
// In a shell's command, a login that comes from a variable stays too.
func withoutLogins(text string, isCommand bool) string {
	var public strings.Builder
	for {
		before, rest, found := strings.Cut(text, schemeEnd)
		public.WriteString(before)
		if !found {
			return public.String()
		}
		login := rest[:loginLength(rest[:addressLength(rest)])]
		public.WriteString(schemeEnd)
		if isAccount(before, login) || (isCommand && strings.Contains(":"+login, ":$")) {
			public.WriteString(login)
		}
		text = rest[len(login):]
	}
}

// spellsOutLogin reports whether a text has a secret's value in it, and not just a way to get that.
func spellsOutLogin(text string) bool {
	lower := strings.ToLower(text)
	isValue := func(after string) bool {
		after = strings.TrimLeft(after, `"'\`)
		return after != "" && !strings.ContainsAny(after[:1], "$`%"+spaces)
	}
	isAssigned := func(after string) bool {
		after = strings.TrimLeft(after, `"' `+"\t")
		return after != "" && strings.ContainsAny(after[:1], "=:") && isValue(strings.TrimLeft(after[1:], " \t"))
	}
	follows := func(text string, test func(after string) bool, marks ...string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool {
			return slices.ContainsFunc(strings.Split(text, mark)[1:], test)
		})
	}
	return follows(text, isAssigned, "_KEY") || // a variable; in lower case it is mostly the key of a map or a cache
		follows(lower, isAssigned, "password", "passwd", "token", "secret", "secret_key", "_auth",
			"api_key", "api-key", "apikey", "access_key") ||
		follows(lower, isValue, "bearer ", "authorization: token ", "authorization: basic ", "private key-",
			"ghp_", "gho_", "github_pat_", "glpat-", "sk-ant-", "sk-proj-", "xoxb-")
}
