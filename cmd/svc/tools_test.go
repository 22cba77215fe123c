//go:build tools

package main

import "testing"

// TestEverydayTools needs a C compiler, make, git, npm, cargo, Python with venv, sqlite3, rsync and ssh.
func TestEverydayTools(t *testing.T) { runScripts(t, "testdata/tools") }
