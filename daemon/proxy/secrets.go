package proxy

import (
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"svc/daemon/secret"
	"svc/policy"
)

// insertSecrets puts real values in place of stand-ins, and asks for a reply in which an echo of them can be found.
func (p *Proxy) insertSecrets(header http.Header, t *target, secure bool) {
	header.Set("Accept-Encoding", "identity")
	header.Del("Sec-Websocket-Extensions")
	for _, s := range p.Secrets {
		if !s.SentTo(t.host, t.port) {
			continue
		}
		for name, values := range header {
			for i, value := range values {
				switch swapped := swap(value, s); {
				case swapped == value, isDescriptive(name):
				case secure || policy.IsLoopbackHost(t.host):
					values[i] = swapped
					header.Del("Range") // an echo could be fetched in slices too short to recognise
				default:
					_ = p.refuse(t.attempt(OpInspect, rulePlainText))
				}
			}
		}
	}
}

// isDescriptive reports whether a header never carries a login. Servers keep such headers, and may hand them out
// through another host, whose replies are not searched: an upload's Content-Type comes back from a CDN.
func isDescriptive(name string) bool {
	return slices.ContainsFunc([]string{"Content-", "Cache-", "Accept", "User-Agent", "Referer", "Origin"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func swap(value string, s secret.Secret) string {
	if login, ok := decodeBasic(value); ok && strings.Contains(login, s.StandIn) {
		return encodeBasic(strings.ReplaceAll(login, s.StandIn, s.Value))
	}
	return strings.ReplaceAll(value, s.StandIn, s.Value)
}

func decodeBasic(value string) (login string, ok bool) {
	kind, encoded, _ := strings.Cut(value, " ")
	if !strings.EqualFold(kind, "basic") {
		return "", false
	}
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	return string(decoded), err == nil
}

func encodeBasic(login string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(login))
}

// maskedResponse keeps real values out of a reply from a host that is sent them.
type maskedResponse struct {
	http.ResponseWriter
	mask *secret.Masker
}

func (m maskedResponse) Unwrap() http.ResponseWriter { return m.ResponseWriter }

// WriteHeader also sees informational replies, which maskReply does not.
func (m maskedResponse) WriteHeader(status int) {
	m.maskHeader(m.Header())
	m.ResponseWriter.WriteHeader(status)
}

func (m maskedResponse) maskHeader(header http.Header) {
	for _, values := range header {
		for i, value := range values {
			values[i] = m.mask.String(value)
		}
	}
}

func (m maskedResponse) maskReply(reply *http.Response) error {
	if socket, ok := reply.Body.(io.ReadWriteCloser); ok && reply.StatusCode == http.StatusSwitchingProtocols {
		m.maskHeader(reply.Header)
		reply.Status, reply.Body = "", maskWebSocket(socket, m.mask)
		return nil
	}
	if reply.Body == http.NoBody || reply.ContentLength == 0 || reply.Request.Method == http.MethodHead {
		return nil
	}
	var body io.Reader = reply.Body
	switch encoding := strings.ToLower(strings.Join(reply.Header.Values("Content-Encoding"), ",")); encoding {
	case "", "identity":
	case "gzip":
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return err
		}
		body, reply.ContentLength = unzipped, -1
		reply.Header.Del("Content-Encoding")
		reply.Header.Del("Content-Length")
	default:
		return errors.New("its reply is encoded as " + encoding + ", which cannot be searched for the secret")
	}
	reply.Body = readCloser{&maskedReader{from: body, stream: m.mask.Stream()}, reply.Body}
	return nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

type maskedReader struct {
	from   io.Reader
	stream *secret.Stream
	ready  []byte
	err    error
}

func (r *maskedReader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.from.Read(p)
		r.ready = r.stream.Next(p[:n], errors.Is(r.err, io.EOF))
	}
	if len(r.ready) == 0 {
		return 0, r.err
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}
