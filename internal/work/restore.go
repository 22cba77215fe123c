package work

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"svc/internal/fsx"
)

// Restore puts the work into dir, which Clone.Make has just filled from the same starting point.
func (w *Work) Restore(fence Fence, dir string) error {
	for i, r := range w.Repositories {
		g := workTreeGit(fence, filepath.Join(dir, r.Source.Path))
		var err error
		if !fsx.Exists(filepath.Join(g.dir, ".git")) {
			g, err = initRepository(fence, dir, r.Source, "")
		}
		if pack := w.objectsOf(i, packSuffix); err == nil && fsx.Exists(pack) { // else it is with the user by now
			err = g.receive(pack, idsOf(r.Tips), r.Needs)
		}
		if err == nil {
			err = receiveLFS(fence, w.objectsOf(i, lfsSuffix), filepath.Join(g.dir, ".git"))
		}
		if err == nil {
			err = g.restore(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// restore sets refs, HEAD, stashes and files. What a linked worktree had becomes a branch.
func (g git) restore(r Repository) error {
	g = g.asSvc()
	wanted := maps.Clone(r.Refs)
	ids := slices.Collect(maps.Values(wanted))
	for _, tip := range r.Tips {
		if tip.Kind == OnBranch && tip.ID != r.Snapshot && tip.ID != r.Head && !slices.Contains(ids, tip.ID) {
			wanted[branches+slug(tip.Name)], ids = tip.ID, append(ids, tip.ID)
		}
	}
	present, err := g.present(slices.DeleteFunc(ids, func(id string) bool { return id == "" }))
	if err != nil {
		return err
	}
	var deletions, updates, ownTags string
	for name, id := range wanted {
		isThisTag := func(t Tip) bool { return t.Kind == InTag && tags+t.Name == name && t.ID == id }
		switch {
		case id == "":
			deletions += "delete " + name + "\n"
		case slices.ContainsFunc(r.Tips, isThisTag):
			ownTags += "update " + name + " " + id + "\n"
		case slices.Contains(present, id): // what the job only fetched was not saved
			updates += "update " + name + " " + id + "\n"
		}
	}
	for _, commands := range []string{deletions, updates} {
		if _, err := g.text(commands, "update-ref", "--no-deref", "--stdin"); err != nil {
			return err
		}
	}
	if _, err := g.text(ownTags, "update-ref", "--no-deref", "-m", taggedEntry+"restored", "--stdin"); err != nil {
		return err
	}
	steps := [][]string{{"symbolic-ref", "HEAD", r.Head}}
	if isID(r.Head) {
		steps = [][]string{{"update-ref", "--no-deref", "HEAD", r.Head}}
	}
	for _, c := range slices.Backward(r.Stashes) {
		steps = append(steps, []string{"update-ref", "--create-reflog", "-m", cmp.Or(c.Subject, "stash"), stash, c.ID})
	}
	steps = append(steps,
		[]string{"read-tree", "-u", "--reset", cmp.Or(r.Snapshot, "HEAD")}, []string{"reset", "--quiet"})
	for _, step := range steps {
		if err := g.run(step...); err != nil {
			return err
		}
	}
	return nil
}
