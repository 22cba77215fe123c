package main

import (
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/width"
)

const colorSequence = "\x1b["

// to returns an app that prints to w on its way to stdout, and so keeps stdout's colour and size.
func (a *app) to(w io.Writer) *app {
	a.colored()
	buffered := *a
	buffered.stdout = w
	return &buffered
}

// uncolored returns an app whose paint does nothing, for text that goes to stderr.
func (a *app) uncolored() *app {
	copied := *a
	copied.color = colorNever
	return &copied
}

// terminal is stdout if that is a terminal, and nil otherwise.
func terminal() *os.File {
	if isTerminal(os.Stdout) {
		return os.Stdout
	}
	return nil
}

// screenSize returns the size of the terminal on stdout, or zeros for a pipe.
func (a *app) screenSize() (columns, rows int) {
	if screen := a.terminal(); screen != nil {
		columns, rows, _ = term.GetSize(int(screen.Fd()))
	}
	return max(columns, 0), max(rows, 0)
}

// printWrapped prints label and text as one line. A terminal gets it broken between words, and indented past the label.
func (a *app) printWrapped(label, text string) {
	columns, _ := a.screenSize()
	indent := textWidth(label)
	var out strings.Builder
	out.WriteString(label)
	used := indent
	for word := range strings.SplitAfterSeq(text, " ") {
		if columns > 0 && used > indent && used+textWidth(word) > columns {
			out.WriteString("\n" + strings.Repeat(" ", indent))
			used = indent
		}
		out.WriteString(word)
		used += textWidth(word)
	}
	a.printf("%s", out.String())
}

// textWidth counts the columns that text takes on a terminal.
func textWidth(text string) int {
	total := 0
	for i := 0; i < len(text); {
		size, columns := 1, 1
		if text[i] < ' ' || text[i] >= utf8.RuneSelf {
			size, columns = nextGlyph(text[i:])
		}
		i, total = i+size, total+columns
	}
	return total
}

// cutToWidth shortens text to room columns, marking the cut and keeping colours balanced.
func cutToWidth(text string, room int) string {
	if len(text) <= room || textWidth(text) <= room {
		return text
	}
	var out strings.Builder
	for used := 0; text != ""; {
		size, columns := nextGlyph(text)
		used += columns
		switch {
		case used < room || strings.HasPrefix(text, colorSequence):
			out.WriteString(text[:size])
		case used-columns < room:
			out.WriteString("…")
		}
		text = text[size:]
	}
	return out.String()
}

// nextGlyph measures the first character or colour code of text, in bytes and in columns.
func nextGlyph(text string) (size, columns int) {
	if strings.HasPrefix(text, colorSequence) {
		return max(strings.IndexByte(text, 'm'), 0) + 1, 0
	}
	r, size := utf8.DecodeRuneInString(text)
	if r == '✓' { // most of a long status, and not worth two lookups each
		return size, 1
	}
	if unicode.Is(unicode.Mn, r) {
		return size, 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return size, 2
	}
	return size, 1
}
