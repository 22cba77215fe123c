package main

import (
	"errors"
	"os"
	"path/filepath"

	"svc/internal/hint"
)

// useNativeCodex puts Codex's own binary on PATH ahead of npm's wrapper, whose start of Node would flatter svc.
func useNativeCodex() error {
	program := codex
	if isMissing := locate(&program) != nil; isMissing || filepath.Ext(program) != ".js" {
		return nil
	}
	// The package with the binary lies beside the wrapper's, or in a global install inside it.
	for _, packages := range []string{"../..", "../node_modules/@openai"} {
		found, _ := filepath.Glob(filepath.Join(filepath.Dir(program), packages, "codex-*/vendor/*/bin/codex"))
		if len(found) == 1 {
			return os.Setenv("PATH", filepath.Dir(found[0])+string(filepath.ListSeparator)+os.Getenv("PATH"))
		}
	}
	return hint.With(errors.New("the codex on PATH is npm's wrapper, and its native binary cannot be found"),
		"put that binary's folder first on PATH")
}
