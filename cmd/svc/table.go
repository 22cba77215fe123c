package main

import (
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/width"
)

const (
	columnGap     = 2
	narrowestCut  = 12
	colorSequence = "\x1b["
)

// table aligns columns. On a terminal it cuts the widest ones to fit; piped, it cuts nothing.
type table struct {
	app    *app
	header []string
	rows   [][]string
}

// newTable starts a table, with no header line if there are no titles.
func (a *app) newTable(titles ...string) *table { return &table{app: a, header: titles} }

// add appends a row. Cells may be painted; a job's text must have been through printable.
// An empty cell shows as a dash under a title, and a column that is empty throughout is left out.
func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t *table) print() {
	widths := t.widths()
	var out strings.Builder
	if len(t.header) > 0 && len(t.rows) > 0 {
		out.WriteString(t.app.paint(dim, t.line(t.header, widths)) + "\n")
	}
	for _, row := range t.rows {
		out.WriteString(t.line(row, widths))
		out.WriteByte('\n')
	}
	_, _ = t.app.stdout.Write([]byte(out.String()))
}

func (t *table) widths() []int {
	var widths []int
	for _, row := range t.rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], textWidth(cell))
		}
	}
	total := -columnGap
	for i := range widths {
		if widths[i] == 0 {
			continue
		}
		if i < len(t.header) {
			widths[i] = max(widths[i], len(t.header[i]))
		}
		total += widths[i] + columnGap
	}
	for room, _ := t.app.screenSize(); room > 0 && total > room; total-- {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= narrowestCut {
			break
		}
		widths[widest]--
	}
	return widths
}

func (t *table) line(cells []string, widths []int) string {
	line := make([]byte, 0, 128)
	owed := 0
	for i, cell := range cells[:min(len(cells), len(widths))] {
		if widths[i] == 0 {
			continue
		}
		if cell == "" && len(t.header) > 0 {
			cell = "-"
		}
		cell = cutToWidth(cell, widths[i])
		for ; owed > 0 && cell != ""; owed-- {
			line = append(line, ' ')
		}
		line = append(line, cell...)
		owed += widths[i] - textWidth(cell) + columnGap
	}
	return string(line)
}

// screenSize returns the size of the terminal on stdout, or zeros for a pipe.
func (a *app) screenSize() (columns, rows int) {
	if file, ok := a.stdout.(*os.File); ok {
		columns, rows, _ = term.GetSize(int(file.Fd()))
	}
	return max(columns, 0), max(rows, 0)
}

// textWidth counts the columns that text takes on a terminal.
func textWidth(text string) int {
	total := 0
	for text != "" {
		size, columns := nextGlyph(text)
		text, total = text[size:], total+columns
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
	if text[0] >= ' ' && text[0] < utf8.RuneSelf {
		return 1, 1
	}
	if end := strings.IndexByte(text, 'm'); end > 0 && strings.HasPrefix(text, colorSequence) {
		return end + 1, 0
	}
	r, size := utf8.DecodeRuneInString(text)
	if unicode.Is(unicode.Mn, r) {
		return size, 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return size, 2
	}
	return size, 1
}
