package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"svc/hint"
	"svc/policy"
)

var errPrivate = errors.New("private address")

// ParseUpstream reads the proxy setting. With none it returns nil.
func ParseUpstream(setting string) (*url.URL, error) {
	if setting == "" {
		return nil, nil //nolint:nilnil // having no upstream is not an error
	}
	if !strings.Contains(setting, "://") {
		setting = "http://" + setting
	}
	u, err := url.Parse(setting)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The setting is not quoted: it may hold a password.
		return nil, hint.With(errors.New("the proxy setting is not an HTTP proxy's URL"), `write proxy = "http://host:port" in config.toml`)
	}
	if u.Port() == "" {
		u.Host = net.JoinHostPort(u.Hostname(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return u, nil
}

func (p *Proxy) viaUpstream(t *target) bool {
	return p.Upstream != nil && !policy.IsLoopbackHost(t.host)
}

// dial connects to an admitted target. The address is checked as it is dialled, so a second answer cannot change it.
func (p *Proxy) dial(ctx context.Context, t *target) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if p.viaUpstream(t) {
		return p.dialUpstream(ctx, t)
	}
	dialer := net.Dialer{Resolver: p.Resolver, Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		// "localhost" earns plain-text secrets, so it must be what it says.
		if err != nil || t.Wildcard && policy.IsPrivateAddr(to.Addr()) || t.host == "localhost" && !to.Addr().IsLoopback() {
			return errPrivate
		}
		return nil
	}}
	conn, err := dialer.DialContext(ctx, "tcp", t.address())
	if errors.Is(err, errPrivate) {
		return nil, p.refuse(t.attempt(OpConnect, policy.RulePrivateAddress))
	}
	return conn, err
}

// checkForUpstream refuses a wildcard name that is private as seen from here.
// One that does not resolve is left to the upstream proxy, which is often alone in having DNS.
func (p *Proxy) checkForUpstream(ctx context.Context, t *target) error {
	if !t.Wildcard {
		return nil
	}
	addrs, _ := cmp.Or(p.Resolver, net.DefaultResolver).LookupNetIP(ctx, "ip", t.host)
	if slices.ContainsFunc(addrs, policy.IsPrivateAddr) || strings.HasSuffix(t.host, ".localhost") {
		return p.refuse(t.attempt(OpConnect, policy.RulePrivateAddress))
	}
	return nil
}

func (p *Proxy) dialUpstream(ctx context.Context, t *target) (net.Conn, error) {
	if err := p.checkForUpstream(ctx, t); err != nil {
		return nil, err
	}
	conn, err := (&net.Dialer{Resolver: p.Resolver}).DialContext(ctx, "tcp", p.Upstream.Host)
	if err != nil {
		return nil, fmt.Errorf("upstream proxy: %w", err)
	}
	if p.Upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: p.Upstream.Hostname(), RootCAs: p.Roots, MinVersion: tls.VersionTLS12})
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := connectThrough(conn, t.address(), p.Upstream.User); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("upstream proxy: %w", err)
	}
	return conn, nil
}

func connectThrough(conn net.Conn, address string, user *url.Userinfo) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{"User-Agent": {"svc"}}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", encodeBasic(user.Username()+":"+password))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	reply, err := http.ReadResponse(bufio.NewReader(io.LimitReader(byteReader{conn}, maxHeaderBytes)), request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if reply.StatusCode/100 != 2 {
		return errors.New(reply.Status)
	}
	return nil
}

// byteReader never reads ahead, so that a server's greeting stays in the socket.
type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(1, len(p))]) }
