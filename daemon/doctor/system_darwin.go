package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	watchFix   = "raise the limit on open files: ulimit -n 10240"
	desktopFix = "allow Script Editor in System Settings > Notifications, or set a command or webhook under [notify] in "
)

func kernelChecks() []check {
	return []check{{"system", checkSystem}, {"seatbelt", checkSeatbelt}, {"denials", checkDenials}}
}

func checkSystem(context.Context) Finding {
	release, err := unix.Sysctl("kern.osproductversion")
	if err != nil {
		return failWith(err)
	}
	var major int
	if _, err := fmt.Sscanf(release, "%d", &major); err == nil && major < 13 {
		return warn("macOS "+release+" is older than any that svc is written for", "update to macOS 13 or later")
	}
	return pass("macOS %s", release)
}

func checkSeatbelt(ctx context.Context) Finding {
	out, err := exec.CommandContext(ctx, "/usr/bin/sandbox-exec", "-p", "(version 1)(allow default)", "/usr/bin/true").CombinedOutput()
	if err != nil {
		return fail(fmt.Sprintf("sandbox-exec: %v: %s", err, out), "sandboxes do not nest: run svc from a plain terminal, not from an agent's")
	}
	return pass("sandbox-exec takes a profile")
}

func checkDenials(context.Context) Finding {
	const admin = 80
	if groups, _ := os.Getgroups(); os.Geteuid() != 0 && !slices.Contains(groups, admin) {
		return warn("the fence holds, but only an administrator's account can read what it denied",
			"make this account an administrator in System Settings > Users & Groups")
	}
	return pass("this account may read the system log")
}

func (e *exam) sessionCheck() check { return check{"privacy", e.checkPrivacy} }
