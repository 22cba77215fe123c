package proxy

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
)

// longReply is long enough for the prefetcher to go round its buffers several times.
func longReply() []byte {
	body := make([]byte, prefetchAfter+5*pieceCount*pieceSize+123)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	return body
}

func TestLongReplyArrivesWholeWithTheSecretMasked(t *testing.T) {
	f, body := newFixture(t), longReply()
	host := f.web("api.test", true, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(slices.Concat(body, []byte(realValue), body))
	})
	placeholder := f.bind(host)
	f.start()
	reply, err := f.client().Get("https://" + host)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if got := must(io.ReadAll(reply.Body)); !bytes.Equal(got, slices.Concat(body, []byte(placeholder), body)) {
		t.Errorf("got %d other bytes", len(got))
	}
}

func TestLongReplyStreamsAndItsBreakIsAnError(t *testing.T) {
	f, body := newFixture(t), longReply()
	arrived := make(chan struct{})
	host := f.web("api.test", true, func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(body)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-arrived:
		case <-r.Context().Done():
		}
		panic(http.ErrAbortHandler)
	})
	f.grant(true, host).start()
	reply, err := f.client().Get("https://" + host)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	got := make([]byte, len(body))
	if _, err := io.ReadFull(reply.Body, got); err != nil || !bytes.Equal(got, body) {
		t.Fatalf("what the host has sent did not arrive: %v", err)
	}
	close(arrived)
	if _, err := io.ReadAll(reply.Body); err == nil {
		t.Error("a reply that was cut short ended as a whole one")
	}
}

func TestPrefetchingEndsWhenTheReplyIsClosed(t *testing.T) {
	p := newPrefetcher(io.NopCloser(rand.NewChaCha8([32]byte{})))
	must(io.CopyN(io.Discard, p, 2*prefetchAfter))
	_ = p.Close()
	if _, err := io.Copy(io.Discard, p); err == nil {
		t.Error("an endless reply ended without an error")
	}
}
