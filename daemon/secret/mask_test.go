package secret

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"strings"
	"testing"
)

const token = "sk-ant-oat01-Zx9/real+value?0123456789abcdefghij" //nolint:gosec // made up

func TestMaskerKnowsEncodings(t *testing.T) {
	m := NewMasker([]Secret{{Value: token}, {Value: "first line of key\nsecond line of key"}})
	for text, want := range map[string]string{
		"key=" + token + ";":                       "key=***;",
		url.QueryEscape(token):                     "***",
		strings.ReplaceAll(token, "/", `\/`):       "***",
		"first line of key\r\nsecond line of key!": "***\r\n***!",
		"sk-ant-oat01- and nothing":                "sk-ant-oat01- and nothing",
	} {
		if got := m.String(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	for _, user := range []string{"", "a", "ab", "x-access-token:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(user + token + "\n"))
		if got := m.String(encoded); !strings.Contains(got, "***") || len(got) > len(user)*2+12 {
			t.Errorf("base64 after %q: got %q", user, got)
		}
	}
}

func TestWriterKeepsBackOnlyAPossibleStart(t *testing.T) {
	var out bytes.Buffer
	w := NewMasker([]Secret{{Value: token}}).Writer(&out)
	for _, step := range [][2]string{{"one\n", "one\n"}, {"two " + token[:9], "two "}, {token[9:], "***"}, {"sk-", ""}} {
		if _, err := w.Write([]byte(step[0])); err != nil || out.String() != step[1] {
			t.Errorf("after %q: got %q, %v", step[0], &out, err)
		}
		out.Reset()
	}
	if err := w.Close(); err != nil || out.String() != "sk-" {
		t.Errorf("after Close: got %q, %v", &out, err)
	}
}

func TestReplyMaskerKeepsLength(t *testing.T) {
	long, _ := New("LONG", token, []string{"a.test"})
	short, _ := New("SHORT", "hunter2", []string{"a.test"})
	if got := NewReplyMasker([]Secret{long, short}).String(token + " hunter2"); got != long.StandIn+" *******" {
		t.Errorf("got %q", got)
	}
}

// However a text is cut up, it is masked as if it were whole.
func FuzzStream(f *testing.F) {
	f.Add("abab", "aba", "xabababa aba ab", uint8(1))
	f.Add("aab", "b", "aaaabaab", uint8(2))
	f.Add("abc", "cde", "abcde cd", uint8(3))
	f.Fuzz(func(t *testing.T, a, b, text string, size uint8) {
		m := NewMasker([]Secret{{Value: a}, {Value: b}})
		var got []byte
		stream := m.Stream()
		for rest := []byte(text); len(rest) > 0; {
			n := min(int(size%9)+1, len(rest))
			got, rest = append(got, stream.Next(rest[:n], false)...), rest[n:]
		}
		got = append(got, stream.Next(nil, true)...)
		if want := m.String(text); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if a != "" && !strings.Contains(a, "*") && bytes.Contains(got, []byte(a)) {
			t.Errorf("%q is still in %q", a, got)
		}
	})
}

func BenchmarkWriter(b *testing.B) {
	text := bytes.Repeat([]byte("--- PASS: TestSomething/with_some_subtests (0.00s) see docs/sessions.md\n"), 450)
	stream := NewMasker([]Secret{{Value: token}}).Stream()
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		stream.Next(text, false)
	}
}

func TestTerminalShowsOnlyTypingAndEscapesEarly(t *testing.T) {
	var out bytes.Buffer
	var keys Keyboard
	w := NewMasker([]Secret{{Value: token}}).TerminalWriter(&out, &keys)
	for _, step := range []struct{ typed, printed, want string }{
		{"", "s", ""}, {"", "k", ""}, {"", "-", ""}, {"", token[3:], "***"},
		{"", "\x1b[s", "\x1b[s"}, {"", "\x1b[0ms", "\x1b[0m"}, {"", token[1:], "***"},
		{"s", "s", "s"}, {"s", "s", "s"}, {"k", "k", "k"}, {"y", "y " + token[:9], "y "}, {"", token[9:], "***"},
		{"\r", " s", " "}, {"", token[1:], "***"},
	} {
		_, _ = keys.Write([]byte(step.typed))
		if _, err := w.Write([]byte(step.printed)); err != nil || out.String() != step.want {
			t.Errorf("after %q: got %q, %v", step.printed, &out, err)
		}
		out.Reset()
	}
}
