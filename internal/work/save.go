package work

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"svc/internal/fsx"
	"svc/internal/state/layout"
)

// What a run's work folder holds beside its activity. A repository's files are named by its place in Repositories.
const (
	workFile    = "work.json"
	objectsDir  = "objects" // a pack for each repository, and LFS files; until the work is kept or dropped
	patchesDir  = "patches" // for svc diff
	packSuffix  = ".pack"
	lfsSuffix   = ".lfs"
	filesSuffix = ".json"
	patchSuffix = ".patch"
)

// Work is what is stored about a run that had a clone.
type Work struct {
	Clone Clone `json:"clone"`
	// FollowsUp says that the run was svc attach, whose work then stands for that of the run which it took up.
	FollowsUp    bool         `json:"follows_up,omitempty"`
	Includes     []string     `json:"includes,omitempty"` // the earlier runs in the clone, all of whose commits it has
	Saved        bool         `json:"saved"`
	Failure      string       `json:"failure,omitempty"` // of the last attempt to save
	Gaps         []string     `json:"gaps,omitempty"`    // what only the clone has
	Repositories []Repository `json:"repositories,omitempty"`
	Files        int          `json:"files,omitempty"` // changed
	// Emptied says that the run is a follow-up which took all earlier work out of the clone.
	Emptied bool `json:"emptied,omitempty"`

	run layout.Run
}

// Repository is the work in one repository of a clone.
type Repository struct {
	Source Source   `json:"source"`
	Tips   []Tip    `json:"tips"`
	Needs  []string `json:"needs"`            // the user's commits on which the tips rest
	Pushed bool     `json:"pushed,omitempty"` // see Work.IsPushed

	// These are for making the clone again.
	Head     string            `json:"head"`
	Snapshot string            `json:"snapshot,omitempty"`
	Refs     map[string]string `json:"refs"` // those that changed
	Stashes  []Commit          `json:"stashes,omitempty"`
}

// New returns the work of a run that is about to get a clone.
func New(run layout.Run, clone Clone) *Work { return &Work{Clone: clone, run: run} }

// Load returns nil for a run of which no clone is on record.
func Load(run layout.Run) *Work {
	w := fsx.LoadJSON[*Work](filepath.Join(run.Work(), workFile))
	if w != nil {
		w.run = run
	}
	return w
}

// Store puts w on the disk. A repository may have very many refs, so those that a clone was given stay with the clone.
func (w *Work) Store() error {
	stored := *w
	stored.Clone.Sources = slices.Clone(w.Clone.Sources)
	for i := range stored.Clone.Sources {
		stored.Clone.Sources[i].Refs = nil
	}
	return fsx.SaveJSON(w.path(workFile), stored, "record the run's work")
}

// RunID returns the ID of the run that did the work.
func (w *Work) RunID() string { return w.run.ID() }

func (w *Work) path(names ...string) string {
	return filepath.Join(w.run.Work(), filepath.Join(names...))
}

func (w *Work) objectsOf(repository int, suffix string) string {
	return w.path(objectsDir, strconv.Itoa(repository)+suffix)
}

// IsEmpty reports whether the clone is known to have held no work.
func (w *Work) IsEmpty() bool { return w.Saved && !w.HasChanges() && len(w.Gaps) == 0 }

// HasChanges reports whether what is saved differs from what the run found in the clone.
func (w *Work) HasChanges() bool { return len(w.Repositories) > 0 || w.Emptied }

// NeedsClone reports whether the clone has something that is saved nowhere else.
func (w *Work) NeedsClone() bool { return !w.Saved || len(w.Gaps) > 0 }

// TipIDs returns the ends of all lines of the work.
func (w *Work) TipIDs() (ids []string) {
	for _, r := range w.Repositories {
		ids = append(ids, idsOf(r.Tips)...)
	}
	return ids
}

// Discard deletes the saved objects, and the patches too unless they are still to be shown.
func (w *Work) Discard(keepPatches bool) error {
	err := fsx.RemoveTree(w.path(objectsDir))
	if !keepPatches {
		err = errors.Join(err, fsx.RemoveTree(w.path(patchesDir)))
	}
	return err
}

// Save takes the work out of the clone at dir, in which no process is left. earlier is what other runs have saved from
// the same clone. If the clone has nothing beyond held, the tips that it had when this run began, this run
// has no work, unless it is a follow-up that removed some. Save returns the tips that the clone has now.
// The caller stores w.
func (w *Work) Save(fence Fence, dir string, held []string, earlier []*Work) (tips []string, err error) {
	files, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	s := &scanner{
		fence: fence, clone: &w.Clone, dir: dir, files: files, visited: map[string]bool{}, linked: map[string]string{},
	}
	if _, err := s.scan(""); err != nil {
		return nil, err
	}
	slices.SortFunc(s.found, func(a, b *scanned) int { return cmp.Compare(a.source.Path, b.source.Path) })
	savers := make([]*saver, len(s.found))
	isNew := len(held) == 0
	for i, r := range s.found {
		savers[i] = &saver{scanned: r, work: w, scanner: s}
		addsWork, err := savers[i].plan(held)
		if err != nil {
			return nil, err
		}
		tips, isNew = append(tips, idsOf(savers[i].tips)...), isNew || addsWork
	}
	if w.FollowsUp && !isNew {
		if isNew, err = hasRemoved(savers, subtract(held, tips), earlier); err != nil {
			return nil, err
		}
	}
	w.Repositories, w.Gaps, w.Files = nil, s.gaps, 0
	if isNew {
		if err := w.saveAll(savers); err != nil {
			w.Repositories, w.Files = nil, 0
			return nil, errors.Join(err, w.Discard(false))
		}
	}
	for _, other := range earlier {
		if w.FollowsUp && includes(savers, other) {
			w.Includes = append(w.Includes, other.RunID())
		}
	}
	w.Saved, w.Failure = true, ""
	w.Emptied = isNew && len(held) > 0 && len(tips) == 0
	return tips, nil
}

// hasRemoved reports whether the run removed one of the tips that are gone. The user may have kept them instead, so
// that they are no longer work.
func hasRemoved(savers []*saver, gone []string, earlier []*Work) (bool, error) {
	for _, s := range savers {
		if len(gone) == 0 {
			break
		}
		if len(earlier) > 0 && s.lacksTagOf(earlier[0]) { // the user may have had its commit all along
			return true, nil
		}
		present, err := s.git.present(gone)
		if err != nil {
			return false, err
		}
		for _, id := range present {
			unknown, err := s.git.revList([]string{id}, s.known, "--objects", "--max-count=1")
			if err != nil {
				return false, err
			}
			if len(unknown) == 0 {
				gone = subtract(gone, []string{id})
			}
		}
	}
	return len(gone) > 0, nil
}

func (s *saver) lacksTagOf(earlier *Work) bool {
	isDeleted := func(t Tip) bool { return t.Kind == InTag && s.refs.named[tags+t.Name].id == "" }
	return slices.ContainsFunc(earlier.Repositories, func(r Repository) bool {
		return r.Source.Path == s.source.Path && slices.ContainsFunc(r.Tips, isDeleted)
	})
}

// subtract takes each of others out of ids once, since several tips may have one ID.
func subtract(ids, others []string) []string {
	ids = slices.Clone(ids)
	for _, id := range others {
		if i := slices.Index(ids, id); i >= 0 {
			ids = slices.Delete(ids, i, i+1)
		}
	}
	return ids
}

// includes reports whether every commit of earlier work is still there. What was uncommitted the follow-up may change.
func includes(savers []*saver, earlier *Work) bool {
	for _, r := range earlier.Repositories {
		i := slices.IndexFunc(savers, func(s *saver) bool { return s.source.Path == r.Source.Path })
		if i < 0 {
			return false
		}
		s, commits := savers[i], slices.DeleteFunc(idsOf(r.Tips), func(id string) bool { return id == r.Snapshot })
		if head := cmp.Or(r.Refs[r.Head], r.Head); isID(head) {
			commits = append(commits, head)
		}
		present, err := s.git.present(commits)
		if err != nil || len(present) < len(commits) {
			return false
		}
		if lost, err := s.git.count(commits, slices.Concat(s.known, idsOf(s.tips))); err != nil || lost > 0 {
			return false
		}
	}
	return true
}

func (w *Work) saveAll(savers []*saver) error {
	var all []Activity
	for _, s := range savers {
		g := s.git
		if len(s.tips) > 0 {
			var err error
			if g, err = s.save(); err != nil {
				return err
			}
		}
		a, err := g.describe(s.before, s.refs, s.known, w.Clone.Made)
		if err != nil {
			return err
		}
		a.Repository = s.source.Path
		if s.source.Refs == nil && s.source.GitDir != "" { // which refs the clone came with is not known
			a.Refs = slices.DeleteFunc(a.Refs, func(r RefChange) bool { return r.Gained == 0 })
		}
		for _, tree := range s.workTrees {
			a.Uncommitted += tree.uncommitted
		}
		all = append(all, a)
	}
	paths, err := w.Paths()
	w.Files = len(paths)
	if err == nil && len(w.Repositories) > 0 {
		err = errors.Join(fsx.SyncDir(w.path(objectsDir)), fsx.SyncDir(w.path(patchesDir)))
	}
	return errors.Join(err, addActivity(w.run, all))
}

// A saver saves the work of one repository.
type saver struct {
	*scanned
	work    *Work
	scanner *scanner
	before  refs
	known   []string
	tips    []Tip
}

// plan finds the tips, and reports whether they have anything that the earlier ones do not.
func (s *saver) plan(earlier []string) (addsWork bool, err error) {
	if s.known, err = s.source.knownCommits(s.git.fence); err != nil {
		return false, err
	}
	s.before = s.source.startingRefs(s.refs)
	started := s.work.Clone.Made
	others := slices.Concat(s.known, s.cuts, s.refs.fetchedSince(s.before, started))
	if err := s.nameLeftBehind(others); err != nil {
		return false, err
	}
	if s.tips, err = s.findTips(s.before, others, started); err != nil {
		return false, err
	}
	if err := s.replaceIncomplete(); err != nil || len(earlier) == 0 {
		return len(s.tips) > 0, err
	}
	added, err := s.git.revList(idsOf(s.tips), slices.Concat(others, earlier), "--max-count=1")
	fresh := subtract(idsOf(s.tips), earlier)
	isNewName := func(t Tip) bool { return (t.Kind == InTag || t.isOnlyName) && slices.Contains(fresh, t.ID) }
	return len(added) > 0 || slices.ContainsFunc(s.tips, isNewName), err
}

// save packs the tips, and returns git for a repository that has them only from that pack.
func (s *saver) save() (git, error) {
	w, number := s.work, len(s.work.Repositories)
	r := Repository{
		Source: s.source, Tips: s.tips, Head: s.refs.head, Snapshot: s.workTrees[0].snapshot,
		Refs: map[string]string{}, Stashes: s.refs.stashes,
	}
	r.Source.Refs = nil
	for _, change := range s.refs.changesSince(s.before) {
		r.Refs[change.Name] = change.After
	}
	err := errors.Join(os.MkdirAll(w.path(objectsDir), 0o700), os.MkdirAll(w.path(patchesDir), 0o700))
	if err == nil {
		r.Needs, err = s.findNeeds()
	}
	if err == nil {
		r.Pushed, err = s.isPushed()
	}
	if err != nil {
		return git{}, err
	}
	pack := w.objectsOf(number, packSuffix)
	err = writeFile(pack, func(out io.Writer) error { return s.git.pack(out, idsOf(s.tips), r.Needs) })
	if err != nil {
		return git{}, err
	}
	checked, _, err := newScratchRepository(s.git.fence, s.source)
	if err != nil {
		return git{}, err
	}
	if err := checked.receive(pack, idsOf(s.tips), s.known); err != nil {
		return git{}, fmt.Errorf("its objects fail git's checks: %w", err)
	}
	if err := s.saveLFS(checked, w.objectsOf(number, lfsSuffix), r.Needs); err != nil {
		return git{}, err
	}
	for i, tip := range s.tips {
		if err := checked.savePatch(s.source, tip, w.patchOf(number, i)); err != nil {
			return git{}, err
		}
	}
	w.Repositories = append(w.Repositories, r)
	return checked, nil
}

// findNeeds returns the user's commits from which all is reached that the pack leaves out.
func (s *saver) findNeeds() (needs []string, err error) {
	lines, err := s.git.revList(idsOf(s.tips), s.known, "--boundary")
	for _, line := range lines {
		if id, isBoundary := strings.CutPrefix(line, "-"); isBoundary {
			needs = append(needs, id)
		}
	}
	for _, tip := range s.tips {
		if tip.Kind == InTag && err == nil && !slices.Contains(lines, tip.commit) { // it is on one of the user's
			var commits []string
			commits, err = s.git.revList([]string{tip.commit}, nil, "--no-walk")
			needs = append(needs, commits...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(needs))), err
}

// receive adds a pack to the repository. Git hashes and checks each object, and then that the tips lack nothing.
func (g git) receive(pack string, tips, known []string) error {
	file, err := os.Open(pack)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := g.stream(file, nil, "index-pack", "--stdin", "--strict"); err != nil {
		return err
	}
	present, err := g.present(known)
	if err == nil {
		_, err = g.text(revisions(tips, present), "rev-list", "--objects", "--quiet", "--stdin")
	}
	return err
}

// present returns those of the objects that the repository has.
func (g git) present(ids []string) ([]string, error) {
	text, err := g.text(revisions(ids, nil), "cat-file", "--batch-check=%(objectname)")
	return slices.DeleteFunc(splitLines(text), isNoID), err
}
