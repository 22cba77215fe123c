package proxy

import (
	"context"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"svc/internal/denial"
	"svc/internal/secret"
	"svc/policy"
)

type targetKey struct{}

func targetIn(ctx context.Context) *target {
	t, _ := ctx.Value(targetKey{}).(*target)
	return t
}

// forwarder passes on the requests that the proxy reads.
type forwarder struct {
	config    *Config
	report    *reporter
	transport *http.Transport
	metered   *meteredTransport

	masking sync.Mutex
	maskers map[string]*secret.Masker // by the names of their secrets
}

// forward sends one request on to its admitted target and streams the reply back.
func (f *forwarder) forward(w http.ResponseWriter, r *http.Request, t *target, secure bool) {
	// "scheme:text" would be sent on as that text, which can be a URL of any other host.
	if r.URL.Opaque != "" {
		fail(w, f.report.refuse(t.attempt(denial.Inspect, ruleInnerHost)))
		return
	}
	// Any other upgrade, such as h2c, would carry requests that nobody has judged.
	upgrade := strings.ToLower(r.Header.Get("Upgrade"))
	judged := t.mustInspect() || t.servesModels || f.config.Network.Inspect
	if upgrade != "websocket" && (judged || strings.Contains(upgrade, "h2")) {
		r.Header.Del("Upgrade")
	}
	t.upgrade = r.Header.Get("Upgrade") != ""
	leavesTLSToProxy := secure && r.URL.Scheme == "http"
	if t.Access == policy.HostRead {
		var err error
		if r, err = f.restrictToReading(r, t, secure); err != nil {
			fail(w, err)
			return
		}
	}
	reverse := httputil.ReverseProxy{
		Transport: f.transport, FlushInterval: -1, BufferPool: buffers{}, ErrorLog: silent(),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = scheme(secure), t.address(), r.In.URL.RawQuery
			if secure {
				r.Out.Host = strings.TrimSuffix(r.In.Host, ":443")
			}
			if len(t.secrets) > 0 {
				askForSearchableReply(r.Out.Header)
				f.insertSecrets(r.Out.Header, t, secure)
			}
			f.insertInURL(r.Out.URL, t, secure)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if len(t.secrets) > 0 {
				err = withoutQuotes(err)
			}
			fail(w, err)
		},
	}
	if f.config.Meter != nil && mayUseModel(r, t) {
		reverse.Transport = f.metered
	} else if secure {
		reverse.Transport = prefetchingTransport{f.transport}
	}
	_ = http.NewResponseController(w).EnableFullDuplex()
	w.Header()["Content-Type"] = nil // or net/http guesses one
	if len(t.secrets) > 0 {
		masked := maskedResponse{w, f.replyMasker(t.secrets)}
		defer masked.maskHeader(w.Header()) // trailers
		w, reverse.ModifyResponse = masked, masked.maskReply
	} else if leavesTLSToProxy {
		reverse.ModifyResponse = keepRedirectPlain
	}
	reverse.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), targetKey{}, t)))
}

// restrictToReading returns the request for a read-only host: a rebuilt one, or the job's, once approved.
func (f *forwarder) restrictToReading(r *http.Request, t *target, secure bool) (*http.Request, error) {
	rules := readRules{host: t.host, canAsk: f.config.Network.Ask > 0}
	for _, s := range t.secrets {
		rules.headers = append(rules.headers, s.Headers...)
	}
	if rebuilt := rules.rebuild(r); rebuilt != nil {
		return rebuilt, nil
	}
	return r, f.report.askOrRefuse(r.Context(), t.attempt(denial.Request, t.Rule), describe(r, t, secure))
}

// keepRedirectPlain lets a client that leaves TLS to the proxy go on doing so.
func keepRedirectPlain(reply *http.Response) error {
	if to, err := url.Parse(reply.Header.Get("Location")); err == nil && to.Scheme == "https" && to.Port() == "" {
		to.Scheme, to.Host = "http", to.Host+":443"
		reply.Header.Set("Location", to.String())
	}
	return nil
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
