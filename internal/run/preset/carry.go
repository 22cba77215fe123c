package preset

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"svc/internal/fsx"
	"svc/internal/job"
	"svc/internal/job/carry"
	"svc/internal/run/outside"
	"svc/policy"
)

// surveyCarried opens to the job the settings that it can use where they are, and notes those that need a copy.
func (t *Tools) surveyCarried() {
	for _, variable := range slices.Sorted(maps.Keys(t.plan.Carried)) {
		c := t.plan.Carried[variable]
		var fence policy.Fence
		switch {
		case len(c.From) == 0:
		case c.Format == carry.Git:
			fence = t.surveyGit(&c)
		case len(c.Files) > 0:
			fence = t.surveyFolder(&c)
		case c.InPlace:
			fence.Read = slices.DeleteFunc(slices.Clone(c.From), func(path string) bool {
				return !isWhole(path, c.Format, c.Keys)
			})
		}
		c.From = slices.Concat(t.closeSettings(c.System...), withPrefixFiles(c, t.closePrefixFiles(c)))
		t.plan.Carried[variable] = c
		if fence.PathCount() > 0 {
			t.plan.Layers = append(t.plan.Layers, policy.Layer{Origin: c.Origin, Fence: fence})
		}
	}
}

// close notes that the job gets a copy of a file, which lacks some keys.
func (t *Tools) close(c *job.Carry, path string, keys []string) {
	c.Closed, t.logins = append(c.Closed, path), append(t.logins, fsx.Real(path))
	t.noteCopy(path, keys)
}

// hasRuleFor reports whether the user has already decided about a file, by a grant or a deny.
func (t *Tools) hasRuleFor(path string) bool {
	target := fsx.Real(path)
	covers := func(rule string) bool { return fsx.Within(target, fsx.Real(rule)) }
	denies := func(rule string) bool {
		return covers(rule) || doublestar.MatchUnvalidated(rule+"{,/**}", path) ||
			doublestar.MatchUnvalidated(rule+"{,/**}", target)
	}
	return covers(t.plan.Origin) || slices.ContainsFunc(t.plan.Layers, func(l policy.Layer) bool {
		isGranted := slices.ContainsFunc(slices.Concat(l.Read, l.Write, l.Archive), covers)
		return (isGranted && l.Origin.Kind != policy.FromBuiltInPreset) || slices.ContainsFunc(l.Deny, denies)
	})
}

// destination is the place of a copy, as svc and as the job name it.
type destination struct{ path, inside string }

// CarrySettings gives each tool a copy of the user's settings that are no secret, and names it in the tool's variable.
// The copies go in the run's temporary folder, which the job knows as tempInside.
func CarrySettings(plan *job.Plan, files *outside.Job, temp, tempInside string) error {
	for variable, c := range plan.Carried {
		if isSetInAnyCase(plan.Env, variable) {
			continue
		}
		to := destination{filepath.Join(temp, variable), filepath.Join(tempInside, variable)}
		var err error
		copied := len(c.Closed) > 0
		switch {
		case isMerged(c):
			copied, err = copyMerged(plan, files, c, to)
		case copied && c.Format == carry.Git:
			err = copyGit(files, c, plan.Home, to)
		case copied:
			err = copyFolder(files, c, to)
		}
		if err != nil {
			return fmt.Errorf("cannot copy the settings for $%s: %w", variable, err)
		} else if copied {
			plan.Env[variable] = to.inside
			setDefaults(plan, c.Env)
		}
	}
	return nil
}

// isMerged reports whether the user's files become one.
func isMerged(c job.Carry) bool { return c.Format != carry.Git && len(c.Files) == 0 }

func copyMerged(plan *job.Plan, files *outside.Job, c job.Carry, to destination) (copied bool, err error) {
	settings, hidden, err := readCarried(files, c)
	for _, setting := range settings.Public(c.Keys) {
		replaceDefault(plan.Env, setting, c.Replaces[setting.Key])
	}
	if !hidden || len(settings) == 0 {
		return false, err
	}
	if c.PrefixWins {
		settings = underPrefixes(settings, plan, files, c)
	}
	return true, os.WriteFile(to.path, []byte(settings.Text()), 0o600)
}

// readCarried returns the settings that the job may have, and whether any of their files is closed to it.
func readCarried(files *outside.Job, c job.Carry) (settings carry.Settings, hidden bool, err error) {
	for _, path := range c.From {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		text, granted, err := readUsers(files, path)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOENT) {
			continue // the tool does without it outside the fence too
		} else if err != nil {
			return nil, false, err
		}
		own := carry.Parse(c.Format, string(text))
		if !granted {
			own, hidden = own.Public(c.Keys), true
		}
		settings = settings.Under(own)
	}
	return settings, hidden, nil
}

func replaceDefault(env map[string]string, setting carry.Setting, defaults []string) {
	if setting.Value == "" || slices.Contains(defaults, setting.Value) {
		return
	}
	for _, text := range defaults {
		if before, found := strings.CutSuffix(env[setting.Key], text); found {
			env[setting.Key] = before + setting.Value
			return
		}
	}
}

// isSetInAnyCase is for npm, which reads its variables in either case.
func isSetInAnyCase(env map[string]string, variable string) bool {
	_, lower := env[strings.ToLower(variable)]
	_, upper := env[strings.ToUpper(variable)]
	return lower || upper
}
