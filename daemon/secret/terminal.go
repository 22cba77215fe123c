package secret

import (
	"bytes"
	"io"
)

// maxShownEarly is how much of a possible value a terminal shows before it is known not to be one.
const maxShownEarly = 3

// TerminalWriter is Writer for a terminal, where a typed letter must show at once even if a value starts with it.
// So a value that is split within its first three bytes keeps those.
func (m *Masker) TerminalWriter(w io.Writer) io.WriteCloser {
	return &maskWriter{to: w, stream: m.Stream(), early: maxShownEarly}
}

// showEarly takes from out what has been shown already, and adds what is kept back if that is short.
func (w *maskWriter) showEarly(out []byte) []byte {
	held := w.stream.held
	for len(w.shown) > 0 && len(out) > 0 && w.shown[0] == out[0] {
		w.shown, out = w.shown[1:], out[1:]
	}
	if len(out) > 0 || !bytes.HasPrefix(held, w.shown) {
		w.shown = nil
	}
	if len(held) <= w.early {
		out, w.shown = append(out, held[len(w.shown):]...), bytes.Clone(held)
	}
	return out
}
