package job

import "strings"

// TildeAll is Tilde for a message that may hold paths.
func (d Dirs) TildeAll(text string) string {
	if d.Home == "/" || d.Home == "" {
		return text
	}
	words := strings.Split(text, " ")
	for i, word := range words {
		if rest, ok := strings.CutPrefix(word, d.Home); ok && (strings.Trim(rest, ",;:)") == "" || rest[0] == '/') {
			words[i] = "~" + rest
		}
	}
	return strings.Join(words, " ")
}
