package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"
)

// minDerived is the shortest encoded form or single line of a value that is masked; shorter ones are ordinary text.
const minDerived = 10

// Masker replaces the values of secrets, in the spellings that programs commonly give them. A nil Masker changes nothing.
type Masker struct {
	rules []replacement // longest first
}

type replacement struct{ from, to []byte }

// NewMasker returns a masker for output, events and records, or nil if there are no secrets.
func NewMasker(secrets []Secret) *Masker {
	return newMasker(secrets, func(Secret, string) string { return "***" })
}

// NewReplyMasker returns a masker that keeps lengths, as a reply's framing requires.
func NewReplyMasker(secrets []Secret) *Masker {
	return newMasker(secrets, func(s Secret, form string) string {
		if form == s.Value && len(s.StandIn) == len(form) {
			return s.StandIn
		}
		return strings.Repeat("*", len(form))
	})
}

func newMasker(secrets []Secret, mask func(s Secret, form string) string) *Masker {
	var rules []replacement
	for _, s := range secrets {
		for _, form := range spellings(s.Value) {
			rules = append(rules, replacement{[]byte(form), []byte(mask(s, form))})
		}
	}
	if len(rules) == 0 {
		return nil
	}
	slices.SortStableFunc(rules, func(a, b replacement) int { return len(b.from) - len(a.from) })
	return &Masker{rules}
}

func spellings(value string) []string {
	if value == "" {
		return nil
	}
	quoted, _ := json.Marshal(value)
	escaped := string(quoted[1 : len(quoted)-1])
	forms := []string{
		url.QueryEscape(value), url.PathEscape(value), escaped, strings.ReplaceAll(escaped, "/", `\/`),
		strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value),
	}
	for line := range strings.Lines(value) {
		forms = append(forms, strings.TrimSpace(line))
	}
	// In longer base64, such as Basic auth, the value starts at one of three offsets.
	// Only the characters that depend on the value alone are the same each time.
	for offset := range 3 {
		shifted := append(make([]byte, offset), value...)
		first, end := (offset*8+5)/6, len(shifted)*8/6
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			forms = append(forms, encoding.EncodeToString(shifted)[first:end])
		}
	}
	forms = append(slices.DeleteFunc(forms, func(f string) bool { return len(f) < minDerived }), value)
	slices.Sort(forms)
	return slices.Compact(forms)
}

// String returns text with every value masked.
func (m *Masker) String(text string) string {
	if m == nil {
		return text
	}
	return string(m.Stream().Next([]byte(text), true))
}

// Stream masks text that arrives in pieces.
type Stream struct {
	rules     []replacement
	next      []int // per rule, where its next match is
	held, out []byte
}

// Stream starts a new text.
func (m *Masker) Stream() *Stream {
	if m == nil {
		return &Stream{}
	}
	return &Stream{rules: m.rules, next: make([]int, len(m.rules))}
}

// Next returns the masked text so far, valid until the next call. Unless the piece is the last,
// an ending that could be the start of a value is kept back, and nothing else is.
func (s *Stream) Next(piece []byte, last bool) []byte {
	text := piece
	if len(s.held) > 0 {
		s.held = append(s.held, piece...)
		text = s.held
	}
	s.out = s.out[:0]
	for i := range s.next {
		s.next[i] = -1
	}
	done, settled := 0, -1
	for {
		if settled < done {
			settled = len(text)
			if !last {
				settled -= s.undecided(text[done:])
			}
		}
		at, rule := s.firstMatch(text, done)
		if at >= settled {
			break
		}
		s.out = append(append(s.out, text[done:at]...), rule.to...)
		done = at + len(rule.from)
	}
	s.out = append(s.out, text[done:settled]...)
	s.held = append(s.held[:0], text[settled:]...)
	return s.out
}

// firstMatch returns the earliest and longest match at or after from, or len(text).
func (s *Stream) firstMatch(text []byte, from int) (at int, rule replacement) {
	at = len(text)
	for i, r := range s.rules {
		if s.next[i] < from {
			s.next[i] = index(text, from, r.from)
		}
		if s.next[i] < at {
			at, rule = s.next[i], r
		}
	}
	return at, rule
}

// index returns where value first occurs at or after from, or len(text). bytes.Index is much faster with a short needle.
func index(text []byte, from int, value []byte) int {
	for ; ; from++ {
		found := bytes.Index(text[from:], value[:min(len(value), 16)])
		if found < 0 {
			return len(text)
		}
		if from += found; bytes.HasPrefix(text[from:], value) {
			return from
		}
	}
}

// undecided returns the length of the longest ending of text that more text could turn into a match.
func (s *Stream) undecided(text []byte) int {
	longest := 0
	for _, r := range s.rules {
		for n := min(len(text), len(r.from)-1); n > longest; n-- {
			if ending := text[len(text)-n:]; ending[0] == r.from[0] && bytes.HasPrefix(r.from, ending) {
				longest = n
			}
		}
	}
	return longest
}

// Writer masks what is written to w. Close writes what was kept back, and leaves w open.
func (m *Masker) Writer(w io.Writer) io.WriteCloser {
	return &maskWriter{to: w, stream: m.Stream()}
}

type maskWriter struct {
	to     io.Writer
	stream *Stream
	keys   *Keyboard // set on a terminal
	shown  []byte    // the part of what is kept back that has been shown early
}

func (w *maskWriter) Write(p []byte) (int, error) {
	if len(w.stream.rules) == 0 {
		return w.to.Write(p)
	}
	if err := w.send(p, false); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *maskWriter) Close() error { return w.send(nil, true) }

func (w *maskWriter) send(p []byte, last bool) (err error) {
	if out := w.showEarly(w.stream.Next(p, last)); len(out) > 0 {
		_, err = w.to.Write(out)
	}
	return err
}
