package preset

import (
	"path/filepath"
	"slices"
	"strings"

	"svc/internal/fsx"
	"svc/internal/job"
	"svc/internal/job/carry"
	"svc/internal/run/outside"
	"svc/policy"
)

// closePrefixFiles closes the toolchains' own settings where they hold a login. It returns those that the copy has to
// stand in for: that of the version on PATH, or all if a shim is to choose the version.
func (t *Tools) closePrefixFiles(c job.Carry) (files []string) {
	installed := t.findInHome(c.Prefixes)
	for _, prefix := range installed {
		if file := fsx.Join(prefix, c.PrefixFile); mayHoldLogin(file) {
			files, t.logins = append(files, file), append(t.logins, fsx.Real(file))
			t.noteCopy(fsx.Real(file), nil)
		}
	}
	files = append(t.denySharedPrefixFiles(c), files...)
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

// denySharedPrefixFiles closes the logins in prefixes outside home, such as Homebrew's. It takes a deny, since a job
// has to be able to list the system's folders.
func (t *Tools) denySharedPrefixFiles(c job.Carry) (files []string) {
	for _, prefix := range c.Prefixes {
		file := fsx.Join(prefix, c.PrefixFile)
		namesFile := func(l policy.Layer) bool { return slices.Contains(slices.Concat(l.Read, l.Write), file) }
		if !fsx.Within(prefix, t.home) && mayHoldLogin(file) && !slices.ContainsFunc(t.plan.Layers, namesFile) {
			files = append(files, file)
			t.noteCopy(fsx.Real(file), nil)
		}
	}
	if len(files) > 0 {
		t.plan.Layers = append(t.plan.Layers, policy.Layer{Origin: c.Origin, Fence: policy.Fence{Deny: files}})
	}
	return files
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
