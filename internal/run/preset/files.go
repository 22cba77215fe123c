// Package preset gives a run what its presets and its job file call for besides a fence: files in $SVC_STATE, copies
// of the user's settings, secrets and logins.
package preset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"svc/internal/hint"
	"svc/internal/job"
	"svc/internal/run/outside"
)

// InstallFiles puts the presets' files and links into $SVC_STATE, where earlier runs may have planted anything.
// A settings file is made anew each time, from the preset's text and some of the user's keys.
func InstallFiles(plan *job.Plan, files *outside.Job, runID string) error {
	if len(plan.Files)+len(plan.Links)+len(plan.Settings) == 0 {
		return nil
	}
	root, err := os.OpenRoot(plan.StateDir)
	if err != nil {
		return err
	}
	defer root.Close()
	const cannotMake = "cannot make %s, which must lie in $SVC_STATE: %w"
	for path, text := range plan.Files {
		err := inState(root, path, func(name string) error { return create(root, name, []byte(text)) })
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf(cannotMake, path, err)
		}
	}
	for path, target := range plan.Links {
		err := inState(root, path, func(name string) error { return relink(root, name, target) })
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf(cannotMake, path, err)
		}
	}
	for path, excerpt := range plan.Settings {
		text, err := mergeExcerpt(files, plan.Files[path], excerpt)
		if err == nil {
			err = inState(root, path, func(name string) error { return replace(root, name, name+"."+runID, text) })
		}
		if err != nil {
			return fmt.Errorf("cannot copy settings from %s: %w", excerpt.From, err)
		}
	}
	return nil
}

// inState makes the folders above path, and calls write with its name within root.
func inState(root *os.Root, path string, write func(name string) error) error {
	name, err := filepath.Rel(root.Name(), path)
	if err != nil {
		return err
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return write(name)
}

func create(root *os.Root, name string, text []byte) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

// replace writes a file by way of a temporary name, whatever an earlier run has put there.
func replace(root *os.Root, name, temporary string, text []byte) error {
	if err := create(root, temporary, text); err != nil {
		return err
	}
	return root.Rename(temporary, name)
}

// relink makes name a symlink to target while that exists. What the job has put there instead stays.
func relink(root *os.Root, name, target string) error {
	_, missing := os.Stat(target)
	if old, err := root.Readlink(name); err == nil && (old != target || missing != nil) {
		if err := root.Remove(name); err != nil {
			return err
		}
	}
	if missing != nil {
		return nil
	}
	return root.Symlink(target, name)
}

func mergeExcerpt(files *outside.Job, base string, excerpt job.Excerpt) ([]byte, error) {
	users, _, err := readUsers(files, excerpt.From)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	merged, baseErr := parseObject([]byte(base))
	from, err := parseObject(users)
	if err = errors.Join(baseErr, err); err != nil {
		return nil, hint.With(err, "make it one valid JSON object")
	}
	for _, key := range excerpt.Keys {
		if value, ok := from[key]; ok {
			merged[key] = value
		}
	}
	return json.MarshalIndent(merged, "", "  ")
}

func parseObject(text []byte) (map[string]json.RawMessage, error) {
	object := map[string]json.RawMessage{}
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))
	if len(text) == 0 || string(text) == "null" {
		return object, nil
	}
	err := json.Unmarshal(text, &object)
	return object, err
}
