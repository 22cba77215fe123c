package carry

import "testing"

func TestHoldsLogin(t *testing.T) {
	for text, want := range map[string]bool{
		"//a.test/:_authToken=hunter2":                          true,
		"_auth = aHVudGVyMg==":                                  true,
		"; //a.test/:_password=\"hunter2\"":                     true,
		`key="-----BEGIN PRIVATE KEY-----\nhunter2"`:            true,
		`{"env": {"API_KEY": "hunter2"}}`:                       true,
		`{"pip_args": ["-i", "https://me:hunter2@a.test/x"]}`:   true,
		`{"pip_args": ["-i", "https://me:$hunter2@a.test/x"]}`:  true,
		`{"pip_args": ["-i", "https://a.test/` + uuid + `/x"]}`: true,
		"export STRIPE_KEY='hunter2'":                           true,
		"secret_key: hunter2":                                   true,
		"CLAUDE=sk-ant-hunter2":                                 true,

		"export STRIPE_KEY=$(pass show stripe)\ncache_key=v1":                  false,
		"//a.test/:_authToken=${NPM_TOKEN}\nalways-auth=true":                  false,
		"@corp:registry=https://a.test/npm/\nfund=false":                       false,
		`{"apps": ["tokenize", "detect-secrets"], "url": "ssh://git@a.test"}`:  false,
		`{ git = "https://a.test/x?rev=main" }, "git+https://a.test/y@v1#egg"`: false,
	} {
		if got := HoldsLogin(text); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}
