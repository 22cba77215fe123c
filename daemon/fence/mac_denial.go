package fence

import (
	"strings"

	"svc/policy"
	"svc/policy/seatbelt"
)

// waysOut are the operations that would have another process act for the job, or lift its sandbox.
var waysOut = [...]struct{ operation, op, rule string }{
	{"lsopen", "open", "an app would run outside the fence"},
	{"appleevent-send", "apple-event", "an app would act outside the fence"},
	{"job-creation", "launchd", "the job would run outside the fence"},
	{"user-preference-write", "preference", "preferences are written outside the fence"},
	{"forbidden-sandbox-reinit", "sandbox", "sandboxes do not nest"},
	{"forbidden-exec-sugid", "exec", "setuid programs cannot run"},
	{"signal", "signal", "a process outside the run"},
}

// denialOf puts Seatbelt's report in svc's words. It leaves out what every program asks of the system as it starts,
// and does without.
func denialOf(r seatbelt.Report, p *policy.Policy, trace bool) (Denial, bool) {
	d := Denial{Program: r.Program, Count: r.Count}
	operation := strings.TrimSuffix(r.Operation, "*")
	switch isPath := strings.HasPrefix(r.Target, "/"); {
	case r.Target == "/dev/dtracehelper":
		return d, false
	case strings.HasPrefix(operation, "network-"):
		return networkDenial(d, r)
	case operation == "mach-lookup":
		extra := seatbelt.ExtraFor(r.Target)
		d.Op, d.Path, d.Rule = "lookup", r.Target, `needs macos = ["`+extra+`"]`
		return d, extra != ""
	case isPath && strings.HasPrefix(operation, "file-read"), isPath && strings.HasPrefix(operation, "process-exec"):
		d.Op, d.Path, d.Rule = "read", r.Target, p.Decide(r.Target).Rule()
		return d, trace
	case isPath && changeOf(operation) != "":
		d.Op, d.Path = changeOf(operation), r.Target
		if d.Op == "link" {
			d.Path, _, _ = strings.Cut(r.Target, " /") // the new name may follow
		}
		d.Rule = ruleAgainstChange(p, d.Path)
		return d, true
	}
	for _, way := range waysOut {
		if way.operation == operation {
			d.Op, d.Rule = way.op, way.rule
		}
	}
	return d, d.Op != ""
}

func changeOf(operation string) string {
	switch {
	case operation == "file-write-unlink":
		return "delete"
	case operation == "file-write-mode":
		return "chmod"
	case operation == "file-link", strings.HasPrefix(operation, "forbidden-link"):
		return "link"
	case operation == "file-clone", strings.HasPrefix(operation, "file-write"):
		return "write"
	}
	return ""
}

func ruleAgainstChange(p *policy.Policy, path string) string {
	if v := p.DecideMove(path); v.Access != policy.Write {
		return v.Rule()
	}
	return policy.Verdict{Key: policy.KeyProtected, Subject: "folder " + path}.Rule() // see seatbelt.Pinned
}

// networkDenial names no host, since the log gives only the port.
func networkDenial(d Denial, r seatbelt.Report) (Denial, bool) {
	port := r.Target[strings.LastIndexByte(r.Target, ':')+1:]
	switch isPath := strings.HasPrefix(r.Target, "/"); {
	case r.Target == seatbelt.ResolverSocket:
		d.Op, d.Rule = "resolve", "only the proxy looks up names"
	case r.Operation == "network-outbound" && isPath:
		d.Op, d.Path, d.Rule = "connect", r.Target, "not in sockets"
		return d, r.Target != "/private/var/run/syslog"
	case r.Operation == "network-outbound":
		d.Op, d.Rule = "connect", "port "+port+" without the proxy"
		return d, strings.HasPrefix(r.Target, "remote:")
	case isPath:
		d.Op, d.Rule = "bind", "socket "+r.Target+" is outside $TMPDIR and $SVC_STATE"
	default:
		d.Op, d.Rule = "listen", `needs macos = ["listen"]`
	}
	return d, true
}
