package seatbelt

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// The expressions keep to what Apple's own profiles use, and mean the same whether Seatbelt reads bytes or
// characters. They have no dot, which might stop at a newline.
const (
	oneName  = "/[^/]+"
	orBelow  = "(/|$)"
	nonASCII = "[^ -~]+"
)

const anyDepth = "**"

// pattern is a glob without braces, by components.
type pattern []string

// parseGlob returns the patterns that a rule's glob stands for. It never matches the folder in which it starts.
func parseGlob(glob string) (patterns []pattern) {
	for _, plain := range expandBraces(norm.NFC.String(glob)) {
		p := pattern(strings.Split(plain, "/"))
		if p.matchesEmpty() {
			p = pattern{"*", anyDepth}
		}
		patterns = append(patterns, p)
	}
	return patterns
}

func (p pattern) matchesEmpty() bool {
	return !slices.ContainsFunc(p, func(component string) bool { return component != anyDepth })
}

// advance returns what is left of the patterns inside a folder of the given name.
func advance(patterns []pattern, name string) (left []pattern) {
	for _, p := range patterns {
		for ; len(p) > 0 && p[0] == anyDepth; p = p[1:] {
			left = append(left, p)
		}
		if len(p) > 0 && doublestar.MatchUnvalidated(canonical(p[0]), canonical(name)) {
			left = append(left, p[1:])
		}
	}
	slices.SortFunc(left, slices.Compare)
	return slices.CompactFunc(left, slices.Equal)
}

// under matches an expression against what follows dir. It skips dir by counting names, so that no path
// ever has to be written as an expression.
func (w *writer) under(dir, expression string) filter {
	return allOf(w.path("subpath", dir), w.with("regex", "^"+strings.Repeat(oneName, len(components(dir)))+expression))
}

// regex writes the pattern as an expression that starts at a slash. spell writes its literal parts.
func (p pattern) regex(spell func(string) string) string {
	var b strings.Builder
	for _, component := range p {
		if component == anyDepth {
			b.WriteString("(" + oneName + ")*")
			continue
		}
		b.WriteByte('/')
		for rest := component; rest != ""; {
			token := nextToken(rest)
			switch rest = rest[len(token):]; token[0] {
			case '*':
				b.WriteString("[^/]*")
			case '?':
				b.WriteString("([ -.0-~]|" + nonASCII + ")")
			case '[':
				b.WriteString(class(token))
			case '\\':
				b.WriteString(spell(token[1:]))
			default:
				b.WriteString(spell(token))
			}
		}
	}
	return b.String()
}

// nextToken returns the wildcard, class, escape, brace, comma or run of plain text that a glob starts with.
func nextToken(glob string) string {
	const special = `*?[\{,}`
	switch glob[0] {
	case '\\':
		_, size := utf8.DecodeRuneInString(glob[1:])
		return glob[:1+size]
	case '[':
		for i := 1; i < len(glob); i++ {
			switch glob[i] {
			case '\\':
				i++
			case ']':
				return glob[:i+1]
			}
		}
		return glob
	}
	if end := strings.IndexAny(glob, special); end >= 0 {
		return glob[:max(end, 1)]
	}
	return glob
}

// class spells out a glob's [...], which spares quoting inside brackets. Beyond ASCII it errs towards matching.
func class(token string) string {
	var letters string
	var others []string
	for c := ' '; c <= '~'; c++ {
		switch {
		case c == '/' || !doublestar.MatchUnvalidated(canonical(token), canonical(string(c))):
		case unicode.IsLetter(c) || unicode.IsDigit(c):
			letters += string(c)
		default:
			others = append(others, regexp.QuoteMeta(string(c)))
		}
	}
	if letters != "" {
		others = append(others, "["+letters+"]")
	}
	negated := strings.HasPrefix(token, "[!") || strings.HasPrefix(token, "[^")
	if negated || others == nil || utf8.RuneCountInString(token) != len(token) {
		others = append(others, "[ -.0-~]?"+nonASCII) // decomposed, such a letter starts with a plain one
	}
	return "(" + strings.Join(others, "|") + ")"
}

// expandBraces turns a{b,c} into ab and ac. It stops early on a glob that would overflow any profile.
func expandBraces(glob string) (plain []string) {
	var cuts []int // the outermost opening brace, and its commas
	depth := 0
	for at := 0; at < len(glob); at += len(nextToken(glob[at:])) {
		switch c := glob[at]; {
		case c == '{' && depth == 0, c == ',' && depth == 1:
			cuts, depth = append(cuts, at), 1
		case c == '{':
			depth++
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			cuts = append(cuts, at)
			for i := 1; i < len(cuts) && len(plain) < MaxSize/len(oneName); i++ {
				plain = append(plain, expandBraces(glob[:cuts[0]]+glob[cuts[i-1]+1:cuts[i]]+glob[at+1:])...)
			}
			return plain
		}
	}
	return []string{glob}
}

// plainLetters matches text in either letter case and either Unicode form.
func plainLetters(text string) string {
	var b strings.Builder
	for _, r := range text {
		lower, upper := string(unicode.ToLower(r)), string(unicode.ToUpper(r))
		switch {
		case r >= utf8.RuneSelf:
			b.WriteString("(" + strings.Join(distinct(slices.Concat(unicodeForms(lower), unicodeForms(upper))), "|") + ")")
		case lower != upper:
			b.WriteString("[" + lower + upper + "]")
		default:
			b.WriteString(regexp.QuoteMeta(lower))
		}
	}
	return b.String()
}

// disguisedLetters also matches the characters that APFS folds into the ASCII of a protected name:
// the long s, the Kelvin sign and the ligatures.
func disguisedLetters(text string) string {
	var b strings.Builder
	for text = strings.ToLower(text); text != ""; {
		size, disguisable := 1, text[0] == 's' || text[0] == 'k'
		if pair := text[:min(2, len(text))]; slices.Contains([]string{"ff", "fi", "fl", "ss", "st"}, pair) {
			size, disguisable = 2, true
		}
		switch {
		case size == 2:
			b.WriteString("(" + disguisedLetters(text[:1]) + disguisedLetters(text[1:2]) + "|" + nonASCII + ")")
		case disguisable:
			b.WriteString("(" + plainLetters(text[:1]) + "|" + nonASCII + ")")
		default:
			b.WriteString(plainLetters(text[:1]))
		}
		text = text[size:]
	}
	return b.String()
}
