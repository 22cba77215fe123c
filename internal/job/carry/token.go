package carry

import (
	"slices"
	"strings"
)

// This file and address.go use no regular expression, since each run asks them about git's settings.

const (
	small    = "abcdefghijklmnopqrstuvwxyz"
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits   = "0123456789"

	shortestToken = 16
)

// holdsToken reports whether text has a UUID, or enough letters and digits that people would not have chosen.
func holdsToken(text string) bool {
	if len(text) < shortestToken {
		return false
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return !strings.ContainsRune(small+capitals+digits, r) })
	isToken := func(word string) bool {
		if len(word) < shortestToken || strings.Trim(word, small) == "" {
			return false
		}
		spoken, pieces := measure(word)
		return 10*spoken < 7*len(word) || 2*len(word) < 7*pieces || len(strings.FieldsFunc(word, isNoDigit)) > 1
	}
	// Dashes cut some tokens into short words. Names such as k8s-x86-eu1 look alike, but do not mix the cases.
	all := strings.Join(words, "")
	spoken, pieces := measure(words...)
	isCutToken := len(all) >= shortestToken && strings.ContainsAny(all, small) && strings.ContainsAny(all, capitals) &&
		(2*spoken < len(all) || (3*spoken < 2*len(all) && len(all) < 3*pieces))
	return isCutToken || hasUUID(words) || slices.ContainsFunc(words, isToken)
}

func isNoDigit(r rune) bool { return r < '0' || r > '9' }

func hasUUID(words []string) bool {
	lengths := []int{8, 4, 4, 4, 12}
	isHex := func(word string, length int) bool {
		return len(word) == length && strings.Trim(word, digits+"abcdefABCDEF") == ""
	}
	for i := range len(words) - len(lengths) + 1 {
		if slices.EqualFunc(words[i:i+len(lengths)], lengths, isHex) {
			return true
		}
	}
	return false
}

// measure cuts words into pieces, and counts the letters of those that can be spoken. A name such as
// MyAWSPackages2024 has few pieces, and mostly such letters.
func measure(words ...string) (spoken, pieces int) {
	for _, word := range words {
		for rest := word; rest != ""; pieces++ {
			piece := firstPiece(rest)
			rest = rest[len(piece):]
			if len(piece) > 2 && canBeSpoken(piece) && (strings.ContainsAny(piece, small) || piece == word) {
				spoken += len(piece)
			}
		}
	}
	return spoken, pieces
}

// firstPiece returns a number, an abbreviation in capitals, or a word with at most one capital.
func firstPiece(text string) string {
	if rest := strings.TrimLeft(text, digits); rest != text {
		return text[:len(text)-len(rest)]
	}
	afterCapitals := strings.TrimLeft(text, capitals)
	rest := strings.TrimLeft(afterCapitals, small)
	if count := len(text) - len(afterCapitals); count > 1 && rest != afterCapitals {
		return text[:count-1] // the last capital starts the next word
	}
	return text[:len(text)-len(rest)]
}

func canBeSpoken(word string) bool {
	const mostConsonants = 4
	isVowel := func(r rune) bool { return strings.ContainsRune("aeiouyAEIOUY", r) }
	tooMany := func(consonants string) bool { return len(consonants) > mostConsonants }
	return strings.ContainsFunc(word, isVowel) && !slices.ContainsFunc(strings.FieldsFunc(word, isVowel), tooMany)
}
