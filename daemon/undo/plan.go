package undo

import (
	"cmp"
	"maps"
	"slices"
)

// Options narrow an undo.
type Options struct {
	Paths   []string // only these files and folders, with what they cannot go back without
	Partial bool     // leave out what cannot be put back, rather than do nothing
}

// Why a path cannot be put back.
const (
	ChangedSince = "changed since the run"
	AddedSince   = "added since the run, in a folder that the run made"
	FolderGone   = "no longer a folder"
	NotKept      = "its old state was not kept"
	OnlyCopy     = "new, and may be the only copy of what was not kept"
)

// An Obstacle is a path that stands in the way of an undo.
type Obstacle struct{ Path, Why string }

// A Plan is what an undo would do. Making one changes nothing.
type Plan struct {
	Entries    []Entry    // what goes back
	Obstacles  []Obstacle // by path
	Incomplete bool       // the run made changes that are not known
	Resumed    bool       // an interrupted undo comes first, whatever the options say

	manifest *Manifest
	options  Options
	pending  []*Change
	settled  []*Change // found to be back already
	begun    *progress
}

// Whole reports whether the plan puts back all that was asked for.
func (p *Plan) Whole() bool { return len(p.Obstacles) == 0 && !p.Incomplete }

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool { return len(p.pending) == 0 && !p.Resumed }

// Possible reports whether Apply would go ahead.
func (p *Plan) Possible() bool { return p.Whole() || p.options.Partial && !p.Resumed }

// Plan compares the run's changes with what is on disk now.
func (m *Manifest) Plan(options Options) (*Plan, error) {
	in, err := m.inspect()
	if err != nil {
		return nil, err
	}
	defer in.close()
	return in.plan(options)
}

// Undone reports whether all of the run has been put back.
func (m *Manifest) Undone() bool {
	undone, _ := readUndone(m.folder)
	return len(m.Changes) > 0 && len(undone) >= len(m.Changes)
}

type planner struct {
	*inspector
	obstacles map[string]string
	blocked   []*Change
}

func (in *inspector) plan(options Options) (*Plan, error) {
	plan := &Plan{manifest: in.Manifest, options: options}
	p := planner{inspector: in, obstacles: map[string]string{}}
	var err error
	if plan.begun, err = readProgress(in.dir); err != nil {
		return nil, err
	}
	if plan.Resumed = plan.begun != nil; plan.Resumed {
		err = p.resume(plan)
	} else {
		err = p.start(plan)
	}
	if err != nil {
		return nil, err
	}
	plan.Entries = in.entries(plan.pending)
	for _, path := range slices.Sorted(maps.Keys(p.obstacles)) {
		plan.Obstacles = append(plan.Obstacles, Obstacle{path, p.obstacles[path]})
	}
	return plan, nil
}

func (p *planner) block(c *Change, path, why string) {
	p.blocked = append(p.blocked, c)
	p.obstacles[path] = cmp.Or(p.obstacles[path], why)
}

func (p *planner) start(plan *Plan) error {
	needs, neededBy := p.dependencies()
	wanted, err := p.choose(plan.options.Paths, needs)
	if err != nil {
		return err
	}
	pending := map[*Change]bool{}
	for _, c := range wanted {
		now, err := p.current(c)
		switch {
		case err != nil:
			return err
		case p.isAfter(c, &now):
			pending[c] = true
		case p.isBefore(c, &now):
			plan.settled = append(plan.settled, c)
		default:
			p.block(c, c.Path, ChangedSince)
		}
	}
	for _, c := range wanted {
		if pending[c] {
			p.checkSource(c, pending)
			if err := p.checkFolders(c, pending); err != nil {
				return err
			}
		}
	}
	plan.Incomplete = p.Incomplete
	if plan.options.Partial && len(plan.options.Paths) == 0 && p.State() == Partial {
		p.spareNewFiles(pending, neededBy)
	}
	blocked := reach(p.blocked, neededBy)
	plan.pending = slices.DeleteFunc(wanted, func(c *Change) bool { return !pending[c] || blocked[c] })
	return nil
}

// choose returns the changes that were asked for and are not undone yet.
func (p *planner) choose(paths []string, needs map[*Change][]*Change) ([]*Change, error) {
	var named []*Change
	for _, path := range paths {
		named = append(named, p.under(path)...)
	}
	chosen := reach(named, needs)
	undone, err := readUndone(p.dir)
	return slices.DeleteFunc(slices.Clone(p.Changes), func(c *Change) bool {
		_, done := undone[c.Path]
		return done || len(paths) > 0 && !chosen[c]
	}), err
}

// dependencies says which changes cannot go back without which.
func (m *Manifest) dependencies() (needs, neededBy map[*Change][]*Change) {
	needs, neededBy = map[*Change][]*Change{}, map[*Change][]*Change{}
	add := func(c, other *Change) {
		needs[c], neededBy[other] = append(needs[c], other), append(neededBy[other], c)
	}
	for _, c := range m.Changes {
		switch folder := m.find(parent(c.Path)); {
		case folder == nil:
		case folder.removesFolder():
			add(folder, c)
		case folder.restoresFolder():
			add(c, folder)
		}
		if c.moved() {
			add(c, m.find(c.At))
			add(m.find(c.At), c)
		}
	}
	return needs, neededBy
}

func (c *Change) removesFolder() bool  { return c.After.IsDir() && !c.Before.IsDir() }
func (c *Change) restoresFolder() bool { return c.Before.IsDir() && !c.After.IsDir() }

// reach returns the given changes and all that the edges lead to.
func reach(from []*Change, edges map[*Change][]*Change) map[*Change]bool {
	reached := map[*Change]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if c := queue[0]; !reached[c] {
			reached[c] = true
			queue = append(queue, edges[c]...)
		}
	}
	return reached
}

// checkSource makes sure that the old content can be had.
func (p *planner) checkSource(c *Change, pending map[*Change]bool) {
	if c.Lost || c.blob != 0 && !p.holds(c.blob, c.Before.Size) {
		p.block(c, c.Path, NotKept)
	}
	if c.At == "" {
		return
	}
	holder := p.find(c.At)
	if !pending[holder] {
		p.block(c, c.At, ChangedSince)
	} else if c.blob != 0 {
		// Writing the old content back would also reach a hard link that was made since.
		if now, _ := p.stat(c.At); now.Links > holder.After.Links {
			p.block(c, c.At, ChangedSince)
		}
	}
}

// checkFolders makes sure that what comes back has a real folder to go to, and that a folder to remove will be empty.
func (p *planner) checkFolders(c *Change, pending map[*Change]bool) error {
	if dir := parent(c.Path); !c.After.Exists() && !pending[p.find(dir)] {
		if now, err := p.stat(dir); err != nil {
			return err
		} else if dir != "/" && !now.IsDir() {
			p.block(c, dir, FolderGone)
		}
	}
	if !c.removesFolder() {
		return nil
	}
	entries, err := p.list(c.Path)
	for _, e := range entries {
		if path := child(c.Path, e.name); !pending[p.find(path)] {
			p.block(c, path, AddedSince)
		}
	}
	if missing(err) {
		return nil
	}
	return err
}

// spareNewFiles is for a run that was not kept whole: it may have packed or copied a file before deleting it.
func (p *planner) spareNewFiles(pending map[*Change]bool, neededBy map[*Change][]*Change) {
	for c := range pending {
		arrived := slices.ContainsFunc(neededBy[c], func(other *Change) bool { return other.At == c.Path })
		if c.After.IsFile() && !c.Before.Exists() && !arrived {
			p.block(c, c.Path, OnlyCopy)
		}
	}
}

// resume takes up the interrupted undo's own changes, and looks only for what it could not have left behind.
func (p *planner) resume(plan *Plan) error {
	pending := map[*Change]bool{}
	for _, path := range plan.begun.paths {
		c := p.find(path)
		if c == nil {
			return errDamaged
		}
		plan.pending, pending[c] = append(plan.pending, c), true
	}
	r := newRestorer(p.inspector, plan.pending)
	for _, c := range plan.pending {
		now, err := p.current(c)
		if err != nil {
			return err
		}
		if now.Exists() && !p.isAfter(c, &now) && !r.isUnderWay(c, &now, plan.begun.staged) {
			p.block(c, c.Path, ChangedSince)
		} else if now.IsDir() && c.removesFolder() {
			if err := p.checkFolders(c, pending); err != nil {
				return err
			}
		}
	}
	return nil
}
