package proxy

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
)

// maxQueryBytes is the longest GraphQL or LFS request that is read to be judged.
const maxQueryBytes = 1 << 20

// isRead reports whether a read-only host takes the request. It leaves the body whole.
// If the user can be asked, the steps that lead up to a push pass, so that the push is one question.
func isRead(r *http.Request, host string, canAsk bool) bool {
	for _, name := range []string{"Upgrade", "X-Http-Method-Override", "X-Http-Method", "X-Method-Override"} {
		if r.Header.Get(name) != "" {
			return false
		}
	}
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		// git shows the text of a refusal at this step only.
		startsPush := r.URL.Query().Get("service") == "git-receive-pack"
		return r.ContentLength == 0 && (canAsk || !startsPush)
	}
	// A server may read a path with any of these as one that does not end the way it seems to.
	where := r.URL.RequestURI()
	if r.Method != http.MethodPost || strings.ContainsAny(r.URL.Path, `?#;\`) || r.URL.RawQuery != "" || path.Clean(r.URL.Path) != r.URL.Path {
		return false
	}
	switch {
	case strings.HasSuffix(where, "/git-upload-pack"):
		return isGitFetch(r)
	case strings.HasSuffix(where, "/git-receive-pack"):
		return canAsk && string(peekBody(r, 5)) == "0000"
	case strings.HasSuffix(where, "/info/lfs/objects/batch"):
		return jsonField(r, "operation") == "download"
	case host == "api.github.com" && where == "/graphql":
		r.Header.Set("Content-Type", "application/json") // the server must read the body as it is read here
		return isGraphQLQuery(jsonField(r, "query"))
	}
	return false
}

func peekBody(r *http.Request, limit int64) []byte {
	start, _ := io.ReadAll(io.LimitReader(r.Body, limit))
	r.Body = readCloser{io.MultiReader(bytes.NewReader(start), r.Body), r.Body}
	return start
}

func isGitFetch(r *http.Request) bool {
	if r.Header.Get("Content-Type") != "application/x-git-upload-pack-request" {
		return false
	}
	start := peekBody(r, 4096)
	if r.Header.Get("Content-Encoding") == "gzip" {
		unzipped, err := gzip.NewReader(bytes.NewReader(start))
		if err != nil {
			return false
		}
		start, _ = io.ReadAll(io.LimitReader(unzipped, 16))
	}
	if len(start) < 4 {
		return false
	}
	_, err := strconv.ParseUint(string(start[:4]), 16, 16)
	line := string(start[4:])
	return err == nil && (line == "" || strings.HasPrefix(line, "want ") || strings.HasPrefix(line, "command="))
}

// jsonField returns a string field of a body that is one JSON object, or "".
// A field that is given twice counts as missing, since parsers disagree on which one wins.
func jsonField(r *http.Request, name string) string {
	body := peekBody(r, maxQueryBytes+1)
	if len(body) > maxQueryBytes || r.Header.Get("Content-Encoding") != "" || !json.Valid(body) {
		return ""
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return ""
	}
	var text string
	for seen := false; decoder.More(); {
		token, _ := decoder.Token()
		key, _ := token.(string)
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return ""
		}
		if strings.EqualFold(key, name) {
			if seen || key != name || json.Unmarshal(value, &text) != nil {
				return ""
			}
			seen = true
		}
	}
	return text
}
