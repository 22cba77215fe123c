package carry

import (
	"fmt"
	"slices"
	"strings"

	"svc/policy/gitconfig"
)

// GitFile is one of git's config files, without its logins.
type GitFile struct {
	Entries []gitconfig.Entry
	LeftOut []string // keys, fit to be shown
	// IsWhole says that the file holds no login even in a comment, so that the job may read the file itself.
	IsWhole bool
}

// FilterGit leaves out the keys that the globs exclude, and values with a login written into them. Any program can add
// keys to git's, so all others stay.
func FilterGit(text []byte, globs []string) (file GitFile) {
	entries, err := gitconfig.Parse(text)
	for _, e := range entries {
		name := e.Section + "." + e.Key
		public := e
		public.Subsection = withoutCredentials(e.Subsection)
		public.Value = withoutLogins(e.Value, strings.HasPrefix(e.Value, "!"))
		if e.Key == "proxy" && !strings.Contains(e.Value, schemeEnd) { // curl needs no scheme
			public.Value = e.Value[loginLength(e.Value):]
		}
		if isSecretKey(globs, e) || spellsOutLogin(public.Value) {
			file.LeftOut = append(file.LeftOut, name)
			continue
		} else if public != e {
			file.LeftOut = append(file.LeftOut, "the login in "+e.Section)
		}
		file.Entries = append(file.Entries, public)
	}
	file.LeftOut = slices.Compact(slices.Sorted(slices.Values(file.LeftOut)))
	// Nothing after a syntax error has been checked.
	file.IsWhole = err == nil && len(file.LeftOut) == 0 && !hasUnparsedLogin(string(text), globs)
	return file
}

// hasUnparsedLogin looks at what the parser passes over: comments, and sections with no key.
func hasUnparsedLogin(text string, globs []string) bool {
	for line := range strings.Lines(text) {
		rest := line[indexOrEnd(line, "#;["):]
		key, value, _ := strings.Cut(strings.TrimLeft(rest, "#; \t"), "=")
		old := gitconfig.Entry{Key: strings.TrimSpace(key), Value: strings.TrimSpace(value)}
		isOldKey := !strings.Contains(old.Key, " ") && isSecretKey(globs, old) // and not a command after a semicolon
		if isOldKey || spellsOutLogin(rest) || withoutLogins(rest, strings.Contains(line, "!")) != rest {
			return true
		}
	}
	return false
}

func isSecretKey(globs []string, e gitconfig.Entry) bool {
	return !slices.Contains([]string{"", "true", "false"}, e.Value) && excludes(globs, e.Key)
}

// GitText writes entries as a config file.
func GitText(entries []gitconfig.Entry) []byte {
	inHeader := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	inValue := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var text []byte
	for _, e := range entries {
		header := e.Section
		if e.Named {
			header += ` "` + inHeader.Replace(e.Subsection) + `"`
		}
		text = fmt.Appendf(text, "[%s]\n\t%s = \"%s\"\n", header, e.Key, inValue.Replace(e.Value))
	}
	return text
}
