package preset

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"svc/internal/fsx"
	"svc/internal/job"
	"svc/policy"
)

func TestClosingLoginsLeavesReadsFast(t *testing.T) {
	home := fsx.Real(t.TempDir())
	open := map[string]string{
		"app/README":                      "",
		".nvm/versions/node/v22/bin/node": "",
		".gitconfig":                      "[include]\npath = .config/git/work",
	}
	closed := map[string]string{
		".config/git/work":                             "[github]\ntoken = hunter2",
		".config/mise/conf.d/work.toml":                "env.KEY = 'hunter2'",
		".nvm/versions/node/v22/etc/npmrc":             "_auth = hunter2",
		".pyenv/versions/3.14/pip.conf":                "[global]\nindex-url = https://me:hunter2@a.test",
		".local/share/uv/tools/a/uv-receipt.toml":      "index-url = 'https://me:hunter2@a.test'",
		".local/share/pipx/venvs/a/pipx_metadata.json": `["https://me:hunter2@a.test"]`,
	}
	for _, files := range []map[string]string{open, closed} {
		for name, text := range files {
			path := filepath.Join(home, name)
			must(t, os.MkdirAll(filepath.Dir(path), 0o700))
			must(t, os.WriteFile(path, []byte(text), 0o600))
		}
	}
	p := defaultPolicy(t, home)
	for name := range open {
		if p.Decide(filepath.Join(home, name)).Access == policy.Closed {
			t.Errorf("%s is closed", name)
		}
	}
	for name := range closed {
		if p.Decide(filepath.Join(home, name)).Access != policy.Closed {
			t.Errorf("%s is open", name)
		}
	}
	if p.GuardsReads() {
		t.Error("the gate has to perform every read")
	}
}

func TestBothGitCopiesLoseTheSameKeys(t *testing.T) {
	dirs := job.Dirs{Home: t.TempDir(), Config: t.TempDir(), State: t.TempDir(), Data: t.TempDir()}
	j, err := job.Parse(dirs, "a", []byte("command = 'true'"))
	must(t, err)
	plan, err := j.Expand(dirs, job.DefaultSettings(), job.Instance{OS: policy.Linux})
	must(t, err)
	global, system := plan.Carried["GIT_CONFIG_GLOBAL"].Keys, plan.Carried["GIT_CONFIG_SYSTEM"].Keys
	if len(global) == 0 || !slices.Equal(global, system) {
		t.Errorf("the user's settings have the keys %q, and the system's %q", global, system)
	}
}

// defaultPolicy resolves the fence of a job in ~/app that has no grants of its own.
func defaultPolicy(t *testing.T, home string) *policy.Policy {
	dirs := job.Dirs{Home: home, Config: t.TempDir(), State: t.TempDir(), Data: t.TempDir()}
	j, err := job.Parse(dirs, "a", []byte("command = 'true'\ndir = '~/app'"))
	must(t, err)
	plan, err := j.Expand(dirs, job.DefaultSettings(), job.Instance{OS: policy.Linux})
	must(t, err)
	tools, err := ChooseTools(j, dirs, policy.Linux, plan)
	must(t, err)
	p, err := policy.Resolve(policy.Request{
		OS: policy.Linux, Home: home, Dir: plan.Dir, Layers: plan.Layers, State: plan.StateDir, Temp: t.TempDir(),
		Logins: tools.Logins,
	})
	must(t, err)
	return p
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
