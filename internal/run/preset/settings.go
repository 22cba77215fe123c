package preset

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"svc/internal/denial"
	"svc/internal/fsx"
	"svc/internal/hint"
	"svc/internal/job"
	"svc/internal/job/carry"
	"svc/internal/run/outside"
	"svc/policy"
)

const (
	maxSettings     = 1 << 20
	maxLeftOutShown = 8
	// copyEnding ends the name of a copy. The tool finds it through a symlink, by which svc knows it from a file that
	// the job has written itself.
	copyEnding = ".svc-copy"
)

// openSettings returns a tool's settings files that hold no secret, so that a job may read them where they are.
func openSettings(tool job.Tool) (files []string) {
	for _, own := range slices.Sorted(maps.Keys(tool.Settings)) {
		s := tool.Settings[own]
		if from := firstExisting(s.From); from != "" && isWhole(from, s.Format, s.Keys) {
			files = append(files, from)
		}
	}
	return files
}

// isWhole reports whether a file exists, and has only keys that are no secret.
func isWhole(path string, format carry.Format, keys []string) bool {
	text, err := fsx.ReadSmall(path, maxSettings)
	if err != nil {
		return false
	}
	c, err := carry.Filter(format, text, keys)
	return err == nil && c.IsWhole
}

// readUsers reads a settings file of the user's. Its tool decides where that lies, so the usual advice about a symlink,
// to name the target, cannot be followed.
func readUsers(files *outside.Job, path string) (text []byte, granted bool, err error) {
	text, granted, err = files.Read(path)
	if hint.Of(err) != "" && fsx.Real(path) != path {
		err = hint.With(err, "a job could have made that symlink; if it is yours, put a copy in its place, "+
			"or run svc trust on the folder that holds it once no job can write there")
	}
	return text, granted, err
}

// copySettings makes own lead to the user's file if the job may read that, and else to a copy of its public keys.
func (t *Tools) copySettings(own string, s job.ToolSettings) error {
	from := firstExisting(s.From)
	text, granted, err := []byte(nil), false, fs.ErrNotExist
	if from != "" && t.policy.Decide(fsx.Real(from)).Key != policy.KeyDeny {
		text, granted, err = readUsers(t.files, from)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) { // the tool does without it outside too
		t.removeSettings(own, s)
		return nil
	}
	if err == nil && granted {
		setDefaults(t.plan, s.Env)
		return t.linkSettings(own, from, nil)
	}
	var c carry.Copy
	if err == nil {
		c, err = carry.Filter(s.Format, text, s.Keys)
	}
	if err != nil {
		err = fmt.Errorf("cannot copy the settings in %s: %w", from, err)
		return hint.With(err, "%s", cmp.Or(hint.Of(err), "correct that file"))
	}
	t.noteCopy(from, c.LeftOut)
	setDefaults(t.plan, s.Env)
	return t.linkSettings(own, filepath.Base(own)+copyEnding, c.Text)
}

// noteCopy makes it harmless that the tool tries the original too. The trace says which keys the copy lacks.
func (t *Tools) noteCopy(path string, lacks []string) {
	t.plan.Harmless = append(t.plan.Harmless, path)
	t.copied = append(t.copied, path)
	t.hidden = append(t.hidden, leftOut(path, lacks)...)
}

// HasCopy reports whether the job has a copy of a settings file of the user's.
func (t *Tools) HasCopy(path string) bool { return slices.Contains(t.copied, path) }

// hiddenKeys says what CarrySettings left out.
func (t *Tools) hiddenKeys() (hidden []denial.Denial) {
	for _, variable := range slices.Sorted(maps.Keys(t.plan.Carried)) {
		c := t.plan.Carried[variable]
		if !isMerged(c) {
			continue
		}
		for _, path := range c.From {
			if text, granted, err := t.files.Read(path); err == nil && !granted {
				hidden = append(hidden, leftOut(path, carry.Parse(c.Format, string(text)).LeftOut(c.Keys))...)
			}
		}
	}
	return hidden
}

func leftOut(file string, keys []string) []denial.Denial {
	if len(keys) == 0 {
		return nil
	}
	if len(keys) > maxLeftOutShown {
		keys = append(keys[:maxLeftOutShown:maxLeftOutShown], "more")
	}
	return []denial.Denial{{Op: denial.Hidden, Path: file, Rule: "the job's copy lacks " + strings.Join(keys, ", ")}}
}

// linkSettings points own at target, unless the job has a file of its own there. A text is the copy's.
func (t *Tools) linkSettings(own, target string, text []byte) error {
	if folder := filepath.Dir(own); !fsx.Within(fsx.Real(folder), fsx.Real(t.plan.StateDir)) {
		return nil // the job was granted the user's folder
	}
	err := t.inState(own, func(name string) error {
		if !filepath.IsAbs(target) {
			if err := replace(t.state, name+copyEnding, t.temporary(name), text); err != nil {
				return err
			}
		}
		if old, err := t.state.Readlink(name); err == nil && old != target {
			_ = t.state.Remove(name) // if it stays, the next step says so
		}
		return t.state.Symlink(target, name)
	})
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot make %s, which must lie in $SVC_STATE: %w", own, err)
	}
	return nil
}

// removeSettings takes away what linkSettings made.
func (t *Tools) removeSettings(own string, s job.ToolSettings) {
	name, _ := filepath.Rel(t.state.Name(), own)
	if target, err := t.state.Readlink(name); err == nil &&
		(strings.HasSuffix(target, copyEnding) || slices.Contains(s.From, target)) {
		_, _ = t.state.Remove(name), t.state.Remove(name+copyEnding)
	}
}
