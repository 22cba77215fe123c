package main

import (
	"os"
	"runtime"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["standinmac"] = cmdStandInMac }

// standinmac makes svc-faulty build the macOS fence, with the stand-ins of testdata/mac in $SVC_MAC.
func cmdStandInMac(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) > 0 || runtime.GOOS != "linux" {
		ts.Fatalf("usage: [linux] standinmac")
	}
	ts.Setenv("SVC_MAC", ts.MkAbs("mac"))
	ts.Check(os.CopyFS(ts.Getenv("SVC_MAC"), os.DirFS("testdata/mac")))
}
