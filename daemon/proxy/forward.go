package proxy

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"svc/policy"
)

type targetKey struct{}

func targetIn(ctx context.Context) *target {
	t, _ := ctx.Value(targetKey{}).(*target)
	return t
}

// forward sends one request on to its admitted target and streams the reply back.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, t *target, secure bool) {
	// Any other upgrade, such as h2c, would carry requests that nobody has judged.
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") && (p.mustOpen(t) || r.Header.Get("Upgrade") == "h2c") {
		r.Header.Del("Upgrade")
	}
	if t.Access == policy.HostRead && !isRead(r, t.host, p.Network.Ask > 0) {
		attempt := t.attempt(OpRequest, t.Rule)
		attempt.Request = describe(r, t, secure)
		if !p.approved(r.Context(), attempt) {
			p.fail(w, p.refuse(attempt))
			return
		}
	}
	hasSecret := p.hasSecret(t)
	reverse := httputil.ReverseProxy{
		Transport: p.transport(), FlushInterval: -1, BufferPool: buffers{}, ErrorLog: silent(),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = scheme(secure), t.address(), r.In.URL.RawQuery
			if secure {
				r.Out.Host = strings.TrimSuffix(r.In.Host, ":443")
			}
			if hasSecret {
				p.insertSecrets(r.Out.Header, t, secure)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { p.fail(w, err) },
	}
	_ = http.NewResponseController(w).EnableFullDuplex()
	w.Header()["Content-Type"] = nil // or net/http guesses one
	if hasSecret {
		masked := maskedResponse{w, p.replyMask()}
		defer masked.maskHeader(w.Header()) // trailers
		w, reverse.ModifyResponse = masked, masked.maskReply
	} else if secure && r.URL.Scheme == "http" {
		reverse.ModifyResponse = keepRedirectPlain
	}
	reverse.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), targetKey{}, t)))
}

// keepRedirectPlain lets a client that leaves TLS to the proxy go on doing so.
func keepRedirectPlain(reply *http.Response) error {
	if to, err := url.Parse(reply.Header.Get("Location")); err == nil && to.Scheme == "https" && to.Port() == "" {
		to.Scheme, to.Host = "http", to.Host+":443"
		reply.Header.Set("Location", to.String())
	}
	return nil
}

func (p *Proxy) newTransport() *http.Transport {
	transport := &http.Transport{
		Proxy:                 p.upstreamFor,
		DialContext:           p.dialForRequest,
		TLSClientConfig:       &tls.Config{RootCAs: p.Roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:   dialTimeout,
		ForceAttemptHTTP2:     true,
		DisableCompression:    true,
		MaxIdleConns:          64,
		MaxIdleConnsPerHost:   16,
		IdleConnTimeout:       30 * time.Second,
		ExpectContinueTimeout: time.Second,
		// After a sleep or a change of network, a shared connection is dead without a word.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
	context.AfterFunc(p.ctx, transport.CloseIdleConnections)
	return transport
}

// upstreamFor passes plain HTTP to the upstream proxy as it is, since many take CONNECT only for port 443.
func (p *Proxy) upstreamFor(r *http.Request) (*url.URL, error) {
	if t := targetIn(r.Context()); r.URL.Scheme == "http" && p.viaUpstream(t) {
		return p.Upstream, p.checkForUpstream(r.Context(), t)
	}
	return nil, nil //nolint:nilnil // net/http's way to say "no proxy"
}

func (p *Proxy) dialForRequest(ctx context.Context, network, address string) (net.Conn, error) {
	t := targetIn(ctx)
	if p.viaUpstream(t) && address == p.Upstream.Host {
		return (&net.Dialer{Resolver: p.Resolver, Timeout: dialTimeout}).DialContext(ctx, network, address)
	}
	if spare := clientOf(ctx).takeSpare(); spare != nil {
		return spare, nil
	}
	return p.dial(ctx, t)
}

// Copying in large pieces is what makes plain HTTP nearly as fast as a spliced tunnel.
const bufferSize = 256 << 10

var bufferPool sync.Pool

type buffers struct{}

func (buffers) Get() []byte {
	if buffer, ok := bufferPool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (buffers) Put(buffer []byte) { bufferPool.Put((*[bufferSize]byte)(buffer)) }
