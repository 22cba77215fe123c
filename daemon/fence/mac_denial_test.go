package fence

import (
	"strings"
	"testing"

	"svc/policy"
	"svc/policy/seatbelt"
)

func TestDenialOf(t *testing.T) {
	p := &policy.Policy{OS: "darwin", Rules: []policy.Rule{
		{Path: "/app", Access: policy.Write, Key: policy.KeyDir}, {Path: "/app/a/secret", Key: policy.KeyDeny},
	}}
	for logged, want := range map[string]string{
		"file-write-create /Users/me/x y":                       "write|/Users/me/x y|not granted",
		"file-write-data /app/.git/config":                      "write|/app/.git/config|protected .git/config",
		"file-write-unlink /app/.claude":                        "delete|/app/.claude|protected .claude/settings*",
		"file-write-unlink /app/a":                              "delete|/app/a|protected folder /app/a",
		"forbidden-link-priv<file-write*> /app/.envrc /app/x":   "link|/app/.envrc|protected .envrc",
		"file-read-data /app/a/secret":                          "read|/app/a/secret|deny /app/a/secret",
		"process-exec* /Users/me/bin/tool":                      "read|/Users/me/bin/tool|not granted",
		"network-outbound remote:*:443":                         "connect||port 443 without the proxy",
		"network-outbound /private/var/run/docker.sock":         "connect|/private/var/run/docker.sock|not in sockets",
		"network-outbound /private/var/run/mDNSResponder":       "resolve||only the proxy looks up names",
		"network-bind local:*:3000":                             `listen||needs macos = ["listen"]`,
		"mach-lookup com.apple.trustd.agent":                    `lookup|com.apple.trustd.agent|needs macos = ["trustd"]`,
		"forbidden-sandbox-reinit":                              "sandbox||sandboxes do not nest",
		"mach-lookup com.apple.diagnosticd":                     "",
		"sysctl-read kern.bootargs":                             "",
		"file-write-data /dev/dtracehelper":                     "",
		"network-outbound /private/var/run/syslog":              "",
		"file-ioctl path:/dev/dtracehelper ioctl-command:(_IO)": "",
	} {
		operation, target, _ := strings.Cut(logged, " ")
		report := seatbelt.Report{Program: "sh", Operation: operation, Target: target, Count: 2}
		d, ok := denialOf(report, p, true)
		if got := d.Op + "|" + d.Path + "|" + d.Rule; ok != (want != "") || ok && (got != want || d.Program != "sh" || d.Count != 2 || d.Host != "") {
			t.Errorf("%s: got %+v, %v", logged, d, ok)
		}
		if _, untraced := denialOf(report, p, false); untraced != (ok && d.Op != "read") {
			t.Errorf("%s: without tracing, reported is %v", logged, untraced)
		}
	}
}
