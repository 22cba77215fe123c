package carry

import (
	"slices"
	"strings"
)

const (
	schemeEnd = "://"
	spaces    = " \t\r\n"
)

// withoutCredentials takes the login and the query out of each address in a value, and any part of its path that
// looks like a token, as some registries have. The address then fails, which is safer than falling back on another.
func withoutCredentials(value string) string {
	var public strings.Builder
	for {
		before, rest, found := strings.Cut(value, schemeEnd)
		public.WriteString(before)
		if !found {
			return public.String()
		}
		public.WriteString(schemeEnd)
		login := rest[:loginLength(rest[:addressLength(rest)])]
		if isAccount(before, login) {
			public.WriteString(login)
		}
		rest = rest[len(login):]
		end := min(addressLength(rest), indexOrEnd(rest, `?#,|"'`))
		if inner := strings.Index(rest[:end], schemeEnd); inner >= 0 {
			end = inner // a mirror's path can hold another address
		}
		public.WriteString(withoutTokens(rest[:end]))
		value = rest[end+queryLength(rest[end:]):]
	}
}

// isAccount reports whether a login is only the name of an account that a key opens.
func isAccount(scheme, login string) bool {
	return strings.HasSuffix(scheme, "ssh") && !strings.Contains(login, ":")
}

func indexOrEnd(text, characters string) int {
	if i := strings.IndexAny(text, characters); i >= 0 {
		return i
	}
	return len(text)
}

// addressLength finds a space, or the separator before a list's next address. A password can hold any other.
func addressLength(text string) int {
	text = text[:indexOrEnd(text, spaces)]
	for i := range len(text) {
		if text[i] != ',' && text[i] != '|' {
			continue
		}
		next := text[i+1:]
		if next == "direct" || next == "off" || strings.HasPrefix(strings.TrimLeft(next, small+`+"'`), schemeEnd) {
			return i
		}
	}
	return len(text)
}

// loginLength is for an address without its scheme. It counts the "@".
func loginLength(address string) int {
	authority := address[:indexOrEnd(address, "/")]
	login := strings.LastIndexByte(authority, '@') + 1
	host, port, hasPort := strings.Cut(authority[login:], ":")
	at := strings.IndexByte(address[len(authority):], '@')
	if !hasPort || at < 0 || strings.HasPrefix(host, "[") {
		return login
	}
	// Either the password has a slash, or the path has an "@".
	at += len(authority)
	isHost := strings.Contains(host, ".") || host == "localhost" || address[at-1] == '/'
	if isHost && port != "" && strings.Trim(port, digits) == "" {
		return login
	}
	return at + 1
}

func queryLength(text string) int {
	if !strings.HasPrefix(text, "?") && !strings.HasPrefix(text, "#") {
		return 0
	}
	return min(addressLength(text), indexOrEnd(text, `"'`))
}

func withoutTokens(hostAndPath string) string {
	parts := strings.Split(hostAndPath, "/")
	if slices.Contains(parts, "_packaging") {
		return hostAndPath // Azure Artifacts, which names projects and feeds by UUID
	}
	for i := 1; i < len(parts); i++ {
		if holdsToken(parts[i]) {
			parts[i] = "removed-by-svc"
		}
	}
	return strings.Join(parts, "/")
}
