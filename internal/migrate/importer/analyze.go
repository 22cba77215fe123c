package importer

import (
	"path/filepath"
	"slices"
	"strings"

	"svc/internal/migrate/foreign"
	"svc/internal/shell"
)

func analyze(original *foreign.Job, home string) *shell.Analysis {
	return shell.Analyze(shell.Command{
		Argv: original.Argv, Env: original.Env, Dir: original.Dir, Home: home, ReadScript: shell.ReadScript,
	})
}

// reviewCalls notes the calls that need another setup under svc, and returns the reasons to leave the job where it is.
func reviewCalls(original *foreign.Job, calls []shell.Call) (reasons []string) {
	for _, call := range calls {
		if call.Role == shell.RoleScript {
			continue
		}
		name := call.Name()
		if key, advice := adviceFor(call); advice != "" {
			original.Notef(key, "%s", advice)
		} else if why := whyUnsupported(call); why != "" {
			if call.Script != "" {
				name += " (in " + filepath.Base(call.Script) + ")"
			}
			shell.Add(&reasons, "it calls "+strings.ReplaceAll(name, shell.Unknown, "…")+": "+why)
		}
	}
	return reasons
}

func isOneOf(word string, words ...string) bool { return slices.Contains(words, word) }

// adviceFor says what replaces a call that does not work in the fence.
func adviceFor(call shell.Call) (key, advice string) {
	switch name := call.Name(); {
	case isOneOf(name, "notify-send", "dunstify", "terminal-notifier"),
		name == "osascript" && strings.Contains(strings.Join(call.Args, " "), "display notification"):
		return name, "the desktop is out of the fence's reach; use [notify]"
	case name == "gh":
		return name, `your own login is closed to the job; add "github" to presets`
	case name == "security" && call.HasArg("find-generic-password", "find-internet-password"),
		isOneOf(name, "pass", "gopass", "secret-tool", "op"):
		return name, "password stores are closed to the job; let [secrets] fetch the value with command"
	case call.Role == shell.RoleShell && slices.Contains(startupFileFlags, call.Args[0]):
		return name + " " + call.Args[0],
			"your shell's startup files are closed to the job; put what it needs of them in [env]"
	}
	return "", ""
}

// whyUnsupported says why a call cannot do its work inside any sensible fence, or "".
func whyUnsupported(call shell.Call) string {
	switch name := call.Name(); {
	case isOneOf(name, "sudo", "doas", "su", "pkexec"):
		return "no job can become root"
	case isOneOf(name, "osascript", "automator", "shortcuts", "open"):
		return "Apple Events and opening apps lead out of the fence"
	case strings.Contains(call.Program, ".app/Contents/MacOS/"):
		return "it is an app, and the desktop is out of the fence's reach"
	case isOneOf(name, "docker", "docker-compose", "podman", "colima", "nerdctl"):
		return "whoever can start a container is outside any fence"
	case isOneOf(name, "launchctl", "systemctl", "crontab"):
		return "a job may not control other services"
	case isOneOf(name, "pkill", "killall"):
		return "a job cannot reach other processes"
	case installsPackages(call):
		return "a package manager rewrites the programs that you run outside the fence"
	case backsUpHome(call):
		return "a backup of all of home would lack your credentials, which the fence keeps closed"
	}
	return ""
}

// startupFileFlags make a login or interactive shell.
var startupFileFlags = []string{"--login", "-l", "-lc", "-cl", "-i", "-ic", "-ilc", "-lic"}

func installsPackages(call shell.Call) bool {
	switch call.Name() {
	case "softwareupdate", "topgrade", "unattended-upgrade":
		return true
	case "brew", "port", "mas", "apt", "apt-get", "dnf", "yum", "zypper", "apk", "snap", "flatpak",
		"gem", "rustup", "pipx", "conda", "mise", "asdf", "nix-channel":
		return call.HasArg("update", "upgrade", "upgrade-all", "dist-upgrade", "full-upgrade",
			"install", "refresh", "cleanup", "bundle", "selfupdate", "--update")
	case "pacman", "yay", "paru":
		return slices.ContainsFunc(call.Args, func(arg string) bool { return strings.HasPrefix(arg, "-Sy") })
	case "npm", "pnpm", "yarn":
		return call.HasArg("-g", "--global", "global") && call.HasArg("update", "upgrade", "install", "i", "up", "add")
	}
	return false
}

func backsUpHome(call shell.Call) bool {
	isWholeHome := func(path string) bool {
		if path == "." {
			path = call.Dir
		}
		path = filepath.Clean(path)
		return isOneOf(path, call.Home, "/", "/home", "/Users") || isOneOf(filepath.Dir(path), "/home", "/Users")
	}
	switch call.Name() {
	case "tmutil":
		return true
	case "restic", "borg", "kopia", "zip", "bup":
		return slices.ContainsFunc(call.Args, isWholeHome)
	case "tar", "tarsnap":
		for i, arg := range call.Args {
			if i > 0 && isOneOf(call.Args[i-1], "-C", "--directory") {
				call.Dir = arg // only where the names after it start from
			} else if isWholeHome(arg) {
				return true
			}
		}
	case "rsync", "rclone", "duplicity", "rdiff-backup": // the last argument is the destination
		return len(call.Args) > 0 && slices.ContainsFunc(call.Args[:len(call.Args)-1], isWholeHome)
	}
	return false
}
