package preset

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"svc/internal/fsx"
	"svc/internal/job"
	"svc/internal/job/carry"
	"svc/internal/run/outside"
	"svc/policy"
)

// surveyFolder opens a folder's settings files to the job, and closes those that may hold a secret.
func (t *Tools) surveyFolder(c *job.Carry) (fence policy.Fence) {
	from := c.From[0]
	for _, name := range c.Links {
		fence.Read = append(fence.Read, filepath.Join(from, name))
	}
	for _, glob := range c.Files {
		closed := len(c.Closed)
		var open []string
		for _, path := range filesIn(from, glob) {
			text, err := fsx.ReadSmall(path, maxSettings)
			public, _ := carry.Filter(c.Format, text, c.Keys) // a broken file is not whole
			if (err == nil && public.IsWhole) || t.hasRuleFor(path) {
				open = append(open, path)
			} else {
				t.close(c, path, public.LeftOut)
			}
		}
		// The tool lists the folder, also when it has a copy.
		if folder := filepath.Join(from, fixedPart(glob)); len(c.Closed) == closed {
			open = append(open, folder)
		} else {
			t.noteCopy(folder, nil)
		}
		fence.Read = append(fence.Read, open...)
	}
	return fence
}

func filesIn(folder, glob string) []string {
	return matchesIn(folder, glob, doublestar.WithFilesOnly())
}

// copyFolder makes a folder with copies of the closed files, and links to the rest.
func copyFolder(files *outside.Job, c job.Carry, to destination) error {
	from := c.From[0]
	var paths []string
	for _, name := range c.Links {
		if path := filepath.Join(from, name); fsx.Exists(path) {
			paths = append(paths, path)
		}
	}
	for _, glob := range c.Files {
		paths = append(paths, filesIn(from, glob)...)
	}
	err := os.Mkdir(to.path, 0o700)
	for _, path := range paths {
		own := to.path + path[len(from):]
		err = errors.Join(err, os.MkdirAll(filepath.Dir(own), 0o700))
		if !slices.Contains(c.Closed, path) {
			err = errors.Join(err, os.Symlink(path, own))
			continue
		}
		// Every job gets this folder and few use it, so a file that cannot be copied stops none.
		if text, _, unread := files.Read(path); unread == nil {
			if public, broken := carry.Filter(c.Format, text, c.Keys); broken == nil {
				err = errors.Join(err, os.WriteFile(own, public.Text, 0o600))
			}
		}
	}
	return err
}
