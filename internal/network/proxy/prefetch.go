package proxy

import (
	"io"
	"net/http"
	"sync"
)

const (
	// prefetchAfter spares short replies, such as a model's, a goroutine and its buffers.
	prefetchAfter = 1 << 20
	// pieceSize is the most that a TLS record holds, and so the most that one read returns.
	pieceSize  = 16 << 10
	pieceCount = 32
)

// prefetchingTransport decrypts a long reply in the background, while its earlier part is searched and encrypted again.
type prefetchingTransport struct{ http.RoundTripper }

func (t prefetchingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := t.RoundTripper.RoundTrip(r)
	if err == nil && reply.Body != http.NoBody && reply.StatusCode != http.StatusSwitchingProtocols {
		reply.Body = newPrefetcher(reply.Body)
	}
	return reply, err
}

// prefetcher returns in one read all that has arrived, and never waits for more.
type prefetcher struct {
	body   io.ReadCloser
	passed int // bytes that were read directly

	pieces chan []byte // nil until prefetching starts
	rest   []byte      // of the last piece taken
	err    error       // may be read once pieces is closed

	closed     chan struct{}
	noteClosed func()
}

func newPrefetcher(body io.ReadCloser) *prefetcher {
	closed := make(chan struct{})
	return &prefetcher{body: body, closed: closed, noteClosed: sync.OnceFunc(func() { close(closed) })}
}

func (p *prefetcher) Read(into []byte) (n int, err error) {
	if p.passed < prefetchAfter {
		n, err = p.body.Read(into)
		p.passed += n
		return n, err
	}
	if p.pieces == nil {
		// Of the other two pieces, one is being filled and one is being copied.
		p.pieces = make(chan []byte, pieceCount-2)
		go p.fill()
	}
	for n < len(into) && (n == 0 || len(p.rest) > 0 || len(p.pieces) > 0) {
		if len(p.rest) == 0 {
			var more bool
			p.rest, more = <-p.pieces
			if !more {
				return n, p.err
			}
		}
		copied := copy(into[n:], p.rest)
		n, p.rest = n+copied, p.rest[copied:]
	}
	return n, nil
}

func (p *prefetcher) fill() {
	defer close(p.pieces)
	ring := make([][pieceSize]byte, pieceCount)
	for i := 0; p.err == nil; i = (i + 1) % pieceCount {
		var n int
		n, p.err = p.body.Read(ring[i][:])
		select {
		case p.pieces <- ring[i][:n]:
		case <-p.closed:
			p.err = http.ErrBodyReadAfterClose
		}
	}
}

func (p *prefetcher) Close() error {
	p.noteClosed()
	return p.body.Close()
}
