package preset

import (
	"path/filepath"
	"slices"
	"strings"

	"svc/internal/fsx"
	"svc/internal/job"
	"svc/internal/job/carry"
	"svc/internal/run/outside"
)

// closePrefixFiles closes the toolchains' own settings where they hold a login. It returns those that the copy has to
// stand in for: that of the version on PATH, or all if a shim is to choose the version.
func (t *Tools) closePrefixFiles(c job.Carry) (files []string) {
	installed := t.find(c.Prefixes)
	for _, prefix := range installed {
		files = append(files, t.closeSettings(fsx.Join(prefix, c.PrefixFile))...)
	}
	if len(files) == 0 {
		return nil
	}
	for _, bin := range filepath.SplitList(t.plan.Env["PATH"]) {
		for _, prefix := range installed {
			if fsx.Real(bin) == fsx.Real(fsx.Join(prefix, "bin")) {
				return slices.DeleteFunc(files, func(file string) bool { return !fsx.Within(file, prefix) })
			}
		}
	}
	return files
}

// closeToolchainSettings does the same for a toolchain that PATH opens, such as a virtualenv. The copy stands in for
// its file if the job may run the tool from there.
func (t *Tools) closeToolchainSettings(prefix string) {
	isThis := func(other string) bool { return fsx.Real(other) == prefix }
	for variable, c := range t.plan.Carried {
		if c.PrefixFile == "" {
			continue
		}
		if files := t.closeSettings(fsx.Join(prefix, c.PrefixFile)); len(files) > 0 &&
			slices.ContainsFunc(prefixes(t.plan), isThis) {
			c.From = withPrefixFiles(c, files)
			t.plan.Carried[variable] = c
		}
	}
}

// closeSettings closes the files that hold a login, and returns them for the copy.
func (t *Tools) closeSettings(paths ...string) []string {
	files := t.noteLogins(paths)
	for _, file := range files {
		t.noteCopy(fsx.Real(file), nil)
	}
	return files
}

// withPrefixFiles ranks the files of prefixes among the user's as the tool does. A later file wins.
func withPrefixFiles(c job.Carry, files []string) []string {
	if c.PrefixWins {
		return slices.Concat(c.From, files)
	}
	return slices.Concat(files, c.From)
}

// underPrefixes puts on top of the user's settings those of the environments that the job may run the tool from.
// A key on which those differ is left out, so that each keeps its own.
func underPrefixes(users carry.Settings, plan *job.Plan, files *outside.Job, c job.Carry) carry.Settings {
	var all carry.Settings
	for _, prefix := range prefixes(plan) {
		if text, err := files.ReadGranted(fsx.Join(prefix, c.PrefixFile)); err == nil {
			all = append(all, carry.Parse(c.Format, string(text))...)
		}
	}
	var agreed carry.Settings
	for _, user := range users {
		others := slices.DeleteFunc(slices.Clone(all), func(s carry.Setting) bool {
			return s.Section != user.Section || s.Key != user.Key
		})
		if others = slices.Compact(others); len(others) == 0 {
			agreed = append(agreed, user)
		} else if len(others) == 1 {
			agreed = append(agreed, others[0])
		}
	}
	return agreed
}

// prefixes returns the folders that have a bin folder: in dir, on PATH, or in the job's commands.
func prefixes(plan *job.Plan) []string {
	paths := filepath.SplitList(plan.Env["PATH"])
	paths = append(paths, filesIn(plan.Dir, "*/bin/activate")...)
	for _, call := range calls(plan, plan.Dir, plan.Home) {
		for _, word := range slices.Concat([]string{call.Program}, call.Args, filepath.SplitList(call.Path)) {
			if !filepath.IsAbs(word) {
				word = filepath.Join(call.Dir, word)
			}
			paths = append(paths, word)
		}
	}
	var found []string
	for _, path := range paths {
		if i := strings.LastIndex(path+"/", "/bin/"); i > 0 && !slices.Contains(found, path[:i]) {
			found = append(found, path[:i])
		}
	}
	return found
}
