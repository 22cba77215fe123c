package gate

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"svc/policy"
	"svc/policy/gitconfig"
)

// git takes any folder with the right entries for a repository, whatever its name, and obeys its config and hooks.
// A job could lay those out first, in the workspace itself, and remove .git/HEAD so that git turns to them.

var ofRepository = policy.Verdict{Access: policy.Read, Key: policy.KeyProtected, Subject: policy.GitPointer + ": the folder would be a repository"}

// admitRepository judges a new entry that makes its folder a repository. Nothing there may run code,
// and from then on the folder is protected as if its name ended in .git.
func (g *Gate) admitRepository(c *call, at *place) error {
	if at.exists || !policy.MarksRepository(at.name) {
		return nil
	}
	if !g.alone {
		return errAlone
	}
	dir := path.Dir(at.path)
	if !policy.IsUnnamedRepository(dir, at.name) {
		return nil
	}
	after := g.Policy.WithRepository(dir)
	var made []string
	if after.Decide(at.path).Access != policy.Write || !g.isDormant(after, dir, dir, &made) {
		return g.refuse(c, "create", at.path, ofRepository)
	}
	for _, entry := range made {
		if err := g.takeOver(entry); err != nil {
			return g.refuse(c, "write", entry, policy.Verdict{Key: policy.KeyProtected, Subject: policy.GitConfig + ": " + err.Error()})
		}
	}
	g.Policy.Aliases = after.Aliases
	return nil
}

// isDormant reports whether dir holds nothing that is about to be protected but a repository's own config file
// and hooks folder, which it adds to made.
func (g *Gate) isDormant(after *policy.Policy, repository, dir string, made *[]string) bool {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		entry := policy.Join(dir, e.Name())
		if g.Policy.DecideEntry(entry, e.Type()).Access != policy.Write {
			continue // not the job's work
		}
		if after.DecideEntry(entry, e.Type()).Access != policy.Write {
			usual := e.Name() == "hooks" && e.IsDir() || e.Name() == "config" && e.Type().IsRegular()
			if dir != repository || !usual {
				return false
			}
			*made = append(*made, entry)
		}
		if e.IsDir() && after.DecideMove(entry).Access != policy.Write && !g.isDormant(after, repository, entry, made) {
			return false
		}
	}
	return err == nil
}

// takeOver treats a hooks folder or config file as if the gate had made it. It replaces the config with a copy
// of the text that it judged, since the job may hold the file open.
func (g *Gate) takeOver(entry string) error {
	var at place
	defer at.close()
	if err := g.settle(&at, entry); err != nil {
		return err
	}
	if at.kind() != fs.ModeDir {
		text, err := readEntry(&at)
		if err := errors.Join(err, gitconfig.CheckChange(nil, text)); err != nil {
			return err
		}
		if err := g.install(&at, text, at.stat.Mode&0o775); err != nil {
			return err
		}
		g.forget(&at)
	}
	return g.noteMade(&at, true)
}
