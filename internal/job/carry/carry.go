// Package carry copies the settings that are no secret out of a tool's own file, which a job may not read.
// Without them, a package manager would ask the public registry for a private package.
package carry

import (
	"path"
	"slices"
	"strings"
)

// Format is the syntax of a settings file.
type Format string

// The formats.
const (
	// Lines are "key=value", as in an .npmrc or Go's env file.
	Lines Format = "lines"
	// INI is Python's: "key = value" or "key: value" under a [section], continued on indented lines.
	INI Format = "ini"
	// Words are "key value", either of which may be in quotes, as in a .yarnrc.
	Words Format = "words"
	// TOML, YAML and XML have keys inside keys. Only Filter reads them.
	TOML Format = "toml"
	YAML Format = "yaml"
	XML  Format = "xml"
	// Git is the syntax of git's config files. Only FilterGit reads it.
	Git Format = "git"
)

// Setting is one key of a file.
type Setting struct{ Section, Key, Value string }

// Settings are in the order of their files.
type Settings []Setting

// Parse reads a file. What it cannot read as a setting it leaves out.
func Parse(format Format, text string) Settings {
	var settings Settings
	section, continues, keyIndent := "", false, 0
	lines := strings.FieldsFunc(strings.TrimPrefix(text, "\uFEFF"), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range lines {
		trimmed := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		switch {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case continues && indent > keyIndent:
			settings[len(settings)-1].Value += "\n" + trimmed
		case trimmed[0] == '[':
			section, _, _ = strings.Cut(trimmed[1:], "]")
			continues = false
		default:
			key, value := splitSetting(format, trimmed)
			settings = append(settings, Setting{section, key, value})
			continues, keyIndent = format == INI, indent
		}
	}
	return settings
}

func splitSetting(format Format, line string) (key, value string) {
	separators := "="
	switch format {
	case INI:
		separators = "=:"
	case Words:
		separators = " \t"
	}
	i := strings.IndexAny(line, separators)
	if i < 0 {
		return line, "true" // npm's short form
	}
	key, value = strings.Trim(line[:i], " \t\"'"), strings.TrimSpace(line[i+1:])
	if format == INI {
		return strings.TrimPrefix(normalKey(key), "--"), value
	}
	// A comment may hold an old token.
	if !strings.ContainsAny(value, `"'`) {
		value, _, _ = strings.Cut(value, " #")
		value, _, _ = strings.Cut(value, " ;")
	}
	return key, strings.TrimSpace(value)
}

func normalKey(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSuffix(key, "[]")), "_", "-")
}

func matchesKey(glob, key string) bool {
	matched, _ := path.Match(normalKey(glob), normalKey(key)) // a bad glob matches nothing
	return matched
}

// excludes reports whether one of the globs that start with "!" matches a key.
func excludes(globs []string, key string) bool {
	key = normalKey(key)
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob, isExclusion := strings.CutPrefix(glob, "!")
		return isExclusion && matchesKey(glob, key)
	})
}

// Under returns s with the settings of a later file on top.
func (s Settings) Under(later Settings) Settings {
	replaced := map[[2]string]bool{}
	for _, setting := range later {
		replaced[[2]string{setting.Section, setting.Key}] = true
	}
	kept := slices.DeleteFunc(slices.Clone(s), func(old Setting) bool {
		return replaced[[2]string{old.Section, old.Key}]
	})
	return append(kept, later...)
}

// Public returns the settings whose keys match one of the globs, with the credentials taken out of their addresses.
func (s Settings) Public(globs []string) Settings {
	var public Settings
	for _, setting := range s {
		isListed := slices.ContainsFunc(globs, func(glob string) bool { return matchesKey(glob, setting.Key) })
		if isListed && !excludes(globs, setting.Key) {
			setting.Value = withoutCredentials(setting.Value)
			public = append(public, setting)
		}
	}
	return public
}

// Text writes the settings in a form that both formats share.
func (s Settings) Text() string {
	s = slices.Clone(s)
	slices.SortStableFunc(s, func(a, b Setting) int { return strings.Compare(a.Section, b.Section) })
	var text strings.Builder
	section := ""
	for _, setting := range s {
		if setting.Section != section {
			section = setting.Section
			text.WriteString("[" + section + "]\n")
		}
		text.WriteString(setting.Key + "=" + strings.ReplaceAll(setting.Value, "\n", "\n    ") + "\n")
	}
	return text.String()
}
