package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestCodexIsTimedWithoutItsWrapper(t *testing.T) {
	dir := t.TempDir()
	install := func(name string) {
		must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(os.WriteFile(filepath.Join(dir, name), nil, 0o755))
	}
	install("@openai/codex/bin/codex.js")
	must(os.Symlink("@openai/codex/bin/codex.js", filepath.Join(dir, codex)))
	t.Setenv("PATH", dir)
	if useNativeCodex() == nil {
		t.Error("the wrapper alone was accepted")
	}
	const native = "@openai/codex-linux-x64/vendor/x86_64/bin/codex"
	install(native)
	must(useNativeCodex())
	if found, err := exec.LookPath(codex); !strings.HasSuffix(found, native) {
		t.Errorf("got %q, %v", found, err)
	}
}
