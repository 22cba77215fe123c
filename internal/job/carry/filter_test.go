package carry

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

var treeKeys = []string{"index", "scopes.*.url", "mirrors", "offline", "registry", "main=", "!*key"}

func TestFilterKeepsListedKeysAtEachLevel(t *testing.T) {
	for _, c := range []struct {
		format     Format
		text, want string
		leftOut    []string
	}{
		{TOML, "\uFEFFoffline = true\r\ntoken = 'hunter2'\r\n[[index]]\r\nurl = 'https://me:hunter2@a.test/'\r\n",
			`offline = true [[index]] url = "https://a.test/"`, []string{"the login in url", "token"}},
		{TOML, "[scopes]\na = { url = 'https://a.test', password = 'hunter2' }\nb = 'hunter2'\n",
			`[scopes] [scopes.a] url = "https://a.test"`, []string{"b", "password"}},
		{TOML, "main = 'https://me:hunter2@a.test'", `main = "https://a.test"`, []string{"the login in main"}},
		{TOML, "main = { token = 'hunter2' }", "", []string{"token"}},
		{TOML, "mirrors.a = { url = 'u', age_key = 'hunter2' }",
			`[mirrors] [mirrors.a] url = "u"`, []string{"age_key"}},
		{TOML, "token = 'hunter2'", "", []string{"token"}},
		{YAML, "scopes:\n  //a.test/npm:\n    url: https://a.test\n    token: hunter2\n  n: {1: hunter2}\n",
			"scopes: //a.test/npm: url: https://a.test", []string{"n", "token"}},
		{XML, `<?xml version="1.0" encoding="ISO-8859-1"?><s xmlns="x" a="hunter2"><servers><p>hunter2</p></servers>` +
			`<mirrors><m><url>https://a.test/?k=hunter2</url></m></mirrors></s>`,
			"<s> <mirrors> <m> <url>https://a.test/</url> </m> </mirrors> </s>",
			[]string{"servers", "the login in url"}},
		{Words, "registry \"https://a.test\"\n\"//a.test/:_authToken\" hunter2\n",
			`"registry" "https://a.test"`, []string{"_authToken"}},
		{Lines, "hunter2hunter2hunter2\n", "", []string{"another key"}},
	} {
		got, err := Filter(c.format, []byte(c.text), treeKeys)
		text := strings.Join(strings.Fields(string(got.Text)), " ")
		if err != nil || text != c.want || !slices.Equal(got.LeftOut, c.leftOut) || got.IsWhole {
			t.Errorf("%q gave %q without %q, whole: %v, %v", c.text, text, got.LeftOut, got.IsWhole, err)
		}
	}
}

func TestAFileIsWholeOnlyIfItsCommentsAreHarmlessToo(t *testing.T) {
	for text, want := range map[string]bool{
		"":                                      true,
		"# for the train\noffline = true\n":     true,
		"# token = 'hunter2'\noffline = true\n": false,
		"# was ghp0123456789abcdefghij\n":       false,
	} {
		if got, err := Filter(TOML, []byte(text), treeKeys); err != nil || got.IsWhole != want {
			t.Errorf("%q: whole is %v, %v", text, got.IsWhole, err)
		}
	}
}

func TestFilterQuotesNothingFromABrokenFile(t *testing.T) {
	for _, format := range []Format{TOML, YAML, XML} {
		_, err := Filter(format, []byte("hunter2"), treeKeys)
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", format, err)
		}
	}
}

// What Filter writes, it reads again and finds nothing more to leave out.
func FuzzFilterLeavesNothingUnlisted(f *testing.F) {
	f.Add("token = 'x'\n[scopes.a]\nurl = 'https://a.test'\nkey = [1]", uint8(0))
	f.Add("scopes: {a: {url: u, key: [1]}}", uint8(1))
	f.Add("<s><scopes><a><url>u</url><key>k</key></a></scopes></s>", uint8(2))
	f.Fuzz(func(t *testing.T, text string, n uint8) {
		format := []Format{TOML, YAML, XML}[n%3]
		first, err := Filter(format, []byte(text), treeKeys)
		if err != nil || len(bytes.TrimSpace(first.Text)) == 0 {
			return
		}
		second, _ := Filter(format, first.Text, treeKeys)
		for _, key := range second.LeftOut {
			if !strings.HasPrefix(key, "the login in") {
				t.Errorf("%q gave %q, which has %s", text, first.Text, key)
			}
		}
	})
}
