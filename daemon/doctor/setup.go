package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"svc/daemon/job"
	"svc/daemon/job/foreign"
	"svc/daemon/service"
	"svc/hint"
	"svc/policy"
)

const lowDisk = 500 << 20

func (e *exam) checkFolders(context.Context) Finding {
	for _, folder := range []string{e.dirs.Config, e.dirs.Jobs(), e.dirs.State, e.dirs.Data} {
		existing, info := nearestExisting(folder)
		switch {
		case !info.IsDir():
			return fail(existing+" is not a folder", "move it out of the way")
		case unix.Access(existing, unix.W_OK|unix.X_OK) != nil && folder != e.dirs.Config && folder != e.dirs.Jobs():
			return fail("cannot write to "+existing, "give it back to your user, or choose another folder with SVC_STATE_DIR or SVC_DATA_DIR")
		case existing == folder && info.Mode()&0o002 != 0:
			return fail("anyone can write to "+folder, "chmod o-w "+foreign.ShellLine(folder))
		case existing == e.dirs.State && info.Mode()&0o077 != 0:
			return warn("others can look into "+folder, "chmod 700 "+foreign.ShellLine(folder))
		}
	}
	var disk unix.Statfs_t
	existing, _ := nearestExisting(e.dirs.State)
	if err := unix.Statfs(existing, &disk); err != nil {
		return failWith(err)
	}
	free := disk.Bavail * uint64(disk.Bsize)
	if free < lowDisk {
		return warn("only "+humanize.Bytes(free)+" free for records and undo data", "free some space, or lower keep_undo and keep_runs in "+e.dirs.SettingsFile())
	}
	return pass("writable, %s free", humanize.Bytes(free))
}

func nearestExisting(path string) (string, fs.FileInfo) {
	for {
		if info, err := os.Stat(path); err == nil || path == "/" {
			return path, info
		}
		path = filepath.Dir(path)
	}
}

func (e *exam) checkSettings(context.Context) Finding {
	var err error
	if e.settings, err = job.LoadSettings(e.dirs); err != nil {
		return failWith(err)
	}
	if _, err := os.Stat(e.dirs.SettingsFile()); errors.Is(err, fs.ErrNotExist) {
		return pass("the defaults")
	}
	return pass("%s", e.dirs.SettingsFile())
}

func (e *exam) checkJobs(context.Context) Finding {
	entries, err := job.LoadAll(e.dirs)
	if err != nil {
		return failWith(err)
	}
	var invalid []string
	for _, entry := range entries {
		var plan *job.Plan
		if entry.Err == nil {
			plan, entry.Err = entry.Job.Expand(e.dirs, e.settings, job.Instance{})
		}
		if entry.Err != nil {
			invalid, err = append(invalid, entry.Name), entry.Err
		} else {
			e.plans[entry.Name] = plan
		}
	}
	switch len(invalid) {
	case 0:
		return pass("%d valid", len(entries))
	case 1:
		return fail(err.Error(), hint.Of(err))
	}
	return fail("invalid: "+list(invalid), "svc check gives the line and the fix for each")
}

func (e *exam) checkPath(context.Context) Finding {
	fix := "run svc install in a shell that has the right PATH"
	if service.PathIsByHand(e.dirs, e.settings) {
		fix = "edit path in " + e.dirs.SettingsFile()
	}
	lost := e.jobsWhere(func(plan *job.Plan) bool { return !canFind(plan.Argv[0], plan.Env["PATH"]) })
	if len(lost) > 0 {
		return fail(fmt.Sprintf("%s is not on the PATH of %s", e.plans[lost[0]].Argv[0], lost[0])+andMore(len(lost)-1), "install the program, or "+fix)
	}
	if e.settings.Path == "" {
		return warn("none is recorded, so jobs get the daemon's own", fix)
	}
	recorded := service.CleanPath(e.settings.Path)
	missing := slices.DeleteFunc(service.CleanPath(os.Getenv("PATH")), func(folder string) bool { return slices.Contains(recorded, folder) })
	if len(missing) > 0 && !service.PathIsByHand(e.dirs, e.settings) {
		return warn("this shell has folders that jobs lack: "+list(missing), fix)
	}
	return pass("every job's program is on it")
}

// canFind is true of a name with a slash, which no PATH has a say in.
func canFind(program, path string) bool {
	return strings.Contains(program, "/") || slices.ContainsFunc(filepath.SplitList(path), func(folder string) bool {
		_, err := exec.LookPath(folder + "/" + program)
		return err == nil
	})
}

// checkPrivacy goes by names alone: looking inside these folders is what raises macOS's prompt.
func (e *exam) checkPrivacy(context.Context) Finding {
	var guarded []string
	for _, name := range []string{"Desktop", "Documents", "Downloads", "Library/Mobile Documents", "Library/CloudStorage"} {
		guarded = append(guarded, filepath.Join(e.dirs.Home, name))
	}
	exposed := e.jobsWhere(func(plan *job.Plan) bool {
		paths := slices.Concat([]string{plan.Origin, plan.Argv[0], plan.Stdin, plan.Stdout, plan.Stderr}, plan.Watch, plan.Queue)
		for _, layer := range plan.Layers {
			paths = slices.Concat(paths, layer.Write, layer.Read)
		}
		return slices.ContainsFunc(paths, func(path string) bool { return policy.WithinAny(path, guarded) })
	})
	if len(exposed) > 0 {
		return warn("macOS asks before these jobs may use Desktop, Documents, Downloads or iCloud: "+list(exposed),
			"after each upgrade, run one with svc run and answer the prompt; or move their files elsewhere")
	}
	return pass("no job uses a folder that macOS asks about")
}

func (e *exam) jobsWhere(test func(*job.Plan) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.plans)), func(name string) bool { return !test(e.plans[name]) })
}

func list(names []string) string {
	shown := min(len(names), 3)
	return strings.Join(names[:shown], ", ") + andMore(len(names)-shown)
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more)", n)
}
