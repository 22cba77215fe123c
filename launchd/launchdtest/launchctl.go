// Package launchdtest stands in for launchctl, with the habits that make the real one hard to drive.
package launchdtest

import (
	_ "embed"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"svc/launchd"
)

//go:embed launchctl.sh
var script []byte

// Launchctl is a stand-in that holds at most one service.
type Launchctl struct {
	Domain launchd.Domain
	t      testing.TB
	dir    string
}

// New returns a stand-in with nothing loaded.
func New(t testing.TB) *Launchctl {
	l := &Launchctl{t: t, dir: t.TempDir()}
	l.Domain = launchd.Domain{UID: 501, Launchctl: filepath.Join(l.dir, "launchctl"), Poll: time.Millisecond}
	l.write("launchctl", script)
	return l
}

// Fail makes every later call of a verb exit with code.
func (l *Launchctl) Fail(verb string, code int) { l.write("fail-"+verb, []byte(strconv.Itoa(code))) }

// Loaded reports whether the service is loaded, or still on its way out.
func (l *Launchctl) Loaded() bool {
	_, err := os.Stat(filepath.Join(l.dir, "loaded"))
	return err == nil
}

// Count returns how many calls so far began with prefix.
func (l *Launchctl) Count(prefix string) int {
	calls, _ := os.ReadFile(filepath.Join(l.dir, "calls"))
	return strings.Count("\n"+string(calls), "\n"+prefix)
}

func (l *Launchctl) write(name string, text []byte) {
	if err := os.WriteFile(filepath.Join(l.dir, name), text, 0o755); err != nil {
		l.t.Fatal(err)
	}
}
