//go:build linux && systemd

package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"svc/systemd/systemdtest"
)

func TestInstallUnderARealManager(t *testing.T) {
	const dir = "testdata/systemd"
	svcBinary(t)
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		WorkdirRoot:         testRoot,
		RequireExplicitExec: true,
		Cmds:                scriptCommands,
		Setup: func(env *testscript.Env) error {
			if err := setUpScript(env, dir); err != nil {
				return err
			}
			env.Setenv("BIN", binDir())
			env.Setenv("XDG_RUNTIME_DIR", systemdtest.Start(env.T().(testing.TB), env.Getenv("HOME")))
			return nil
		},
	})
}
