package proxy

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestIsRead(t *testing.T) {
	const fetch = "Content-Type: application/x-git-upload-pack-request"
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	must(io.WriteString(zipper, "0032want abc"))
	_ = zipper.Close()
	for _, c := range []struct {
		want                   bool
		request, headers, body string
	}{
		{true, "GET /a?b", "", ""},
		{true, "HEAD /", "", ""},
		{false, "GET /", "", "a body"},
		{false, "GET /", "X-HTTP-Method-Override: DELETE", ""},
		{false, "DELETE /", "", ""},
		{false, "POST /repos/a/b/issues", "", "{}"},
		{true, "GET /r/info/refs?service=git-upload-pack", "", ""},
		{false, "GET /r/info/refs?service=git-receive-pack", "", ""},
		{true, "POST /r/git-upload-pack", fetch, "0014command=ls-refs"},
		{true, "POST /r/git-upload-pack", fetch + "\nContent-Encoding: gzip", zipped.String()},
		{false, "POST /r/git-upload-pack", fetch, `{"title":"x"}`},
		{false, "POST /r/git-receive-pack?/git-upload-pack", fetch, "0032want abc"},
		{false, "POST /issues;/git-upload-pack", fetch, "0032want abc"},
		{false, "POST /r/git-receive-pack", "", "0000"},
		{true, "POST /r/info/lfs/objects/batch", "", `{"operation":"download"}`},
		{false, "POST /r/info/lfs/objects/batch", "", `{"operation":"upload"}`},
		{true, "POST /graphql", "", `{"query":"{viewer{login}}","variables":{"query":"mutation"}}`},
		{false, "POST /graphql", "", `{"query":"\u006dutation{a}"}`},
		{false, "POST /graphql", "", `{"query":"mutation{a}","query":"{a}"}`},
		{false, "POST /graphql", "", `{"query":"{a}","Query":"mutation{a}"}`},
		{false, "POST /graphql", "", `[{"query":"{a}"}]`},
		{false, "POST /graphql?query=mutation", "", `{"query":"{a}"}`},
	} {
		method, where, _ := strings.Cut(c.request, " ")
		r := httptest.NewRequest(method, where, strings.NewReader(c.body))
		for header := range strings.Lines(c.headers) {
			name, value, _ := strings.Cut(strings.TrimSpace(header), ": ")
			r.Header.Set(name, value)
		}
		if got := isRead(r, "api.github.com", false); got != c.want || rest(r.Body) != c.body {
			t.Errorf("%s %q: got %v, or the body changed", c.request, c.body, got)
		}
	}
}

func TestIsGraphQLQuery(t *testing.T) {
	for doc, want := range map[string]bool{
		`query Q($a: In = {b: "}"}) { mutation(x: """ } mutation { """) { ...F } } fragment F on T { a }`: true,
		"# mutation\r\n{ a } # end":   true,
		"":                            false,
		"mutation { a }":              false,
		"{ a } ,mutation { b }":       false,
		"subscription { a }":          false,
		"{ a } #\rmutation { b }":     false,
		`{ a(b: "\\") } mutation {c}`: false,
		`{ a(b: """\""" ") }`:         false,
		"{ a":                         false,
	} {
		if got := isGraphQLQuery(doc); got != want {
			t.Errorf("%q: got %v", doc, got)
		}
	}
}

func FuzzGraphQL(f *testing.F) {
	f.Add(`query { a(b: "c") } # d`)
	f.Fuzz(func(t *testing.T, doc string) {
		if isGraphQLQuery(doc) && isGraphQLQuery(doc+"\nmutation { a }") {
			t.Errorf("a mutation passes after %q", doc)
		}
	})
}

func TestReadOnlyHost(t *testing.T) {
	f := newFixture(t)
	host := f.web("docs.test", true, hello)
	f.grant(true, host).start()
	f.want(f.fetch("GET", "https://"+host, ""), "200 hello")
	f.want(f.fetch("POST", "https://"+host, "x"), "403 svc refused", "read_hosts "+host, "read-only")
	f.wantDenied("request " + host + ": read_hosts " + host)

	conn := f.connect(host)
	must(io.WriteString(conn, "SSH-2.0\r\n"))
	rest(conn)
	f.wantDenied("request " + host + ": read_hosts " + host)
}

func TestAskSettlesOneRequest(t *testing.T) {
	asked, answers := make(chan string, 9), make(chan bool, 9)
	f := newFixture(t, func(c *Config) {
		c.Network.Ask = time.Minute
		c.Ask = func(_ context.Context, a Attempt) bool {
			asked <- a.Request
			return <-answers
		}
	})
	host, unlisted := f.web("docs.test", true, hello), f.web("localhost", false, hello)
	f.grant(true, host).start()
	for _, address := range []string{"https://" + host + "/issues", "http://" + unlisted + "/"} {
		answers <- true
		answers <- false
		f.want(f.fetch("POST", address, "x"), "200 hello POST", " x")
		f.want(f.fetch("POST", address, "x"), "403")
		f.want(<-asked+<-asked, "POST "+address+"POST "+address)
	}
	f.wantDenied("request "+host+": read_hosts "+host, "connect "+unlisted+": not in hosts")
	f.want(f.fetch("GET", "http://Docs.test", ""), "403")
	if len(asked) > 0 {
		t.Error("the user was asked about a look-alike")
	}
}
