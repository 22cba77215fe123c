package work

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// TipKind says where in a clone a piece of work was.
type TipKind string

// The kinds of tip.
const (
	OnBranch TipKind = "branch" // also a detached HEAD, a worktree, and what these left uncommitted
	InStash  TipKind = "stash"
	InTag    TipKind = "tag"
)

// Tip is the end of one line of work. svc keep makes a ref of each.
type Tip struct {
	Kind TipKind `json:"kind"`
	Name string  `json:"name"`
	ID   string  `json:"id"`

	commit string // ID, or what an annotated tag stands for
	branch string // the branch, in full, that it is or has checked out
	// isOnlyName says that it is a tag or a branch on a commit which the user or another tip has.
	isOnlyName bool
}

// history maps the commits that a run made to their parents.
type history map[string][]string

func (g git) readHistory(tips, others []string) (history, error) {
	lines, err := g.revList(tips, others, "--parents")
	return parseHistory(lines), err
}

// parseHistory reads what rev-list --parents prints.
func parseHistory(lines []string) history {
	h := history{}
	for _, line := range lines {
		ids := strings.Fields(line)
		h[ids[0]] = ids[1:]
	}
	return h
}

func (h history) has(id string) bool {
	_, found := h[id]
	return found
}

// markAncestors adds all that lies behind a commit to a set.
func (h history) markAncestors(id string, marked map[string]bool) {
	for pending := slices.Clone(h[id]); len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if !marked[next] {
			marked[next] = true
			pending = append(pending, h[next]...)
		}
	}
}

// findTips returns the fewest tips that hold all of a repository's work, the main one first, and then the other
// names that the job gave. others are the commits that are no work of the run's.
func (r *scanned) findTips(before refs, others []string, started time.Time) ([]Tip, error) {
	lines, rest := r.candidates(before, started)
	made, err := r.git.readHistory(idsOf(slices.Concat(lines, rest)), others)
	if err != nil {
		return nil, err
	}
	for _, tip := range rest {
		if tip.Kind == InStash && made.has(tip.ID) && len(made[tip.ID]) > 0 { // its branch may be gone
			lines = append(lines, Tip{Kind: OnBranch, Name: "before-" + tip.Name, ID: made[tip.ID][0]})
		}
	}
	covered := map[string]bool{}
	for _, tip := range lines {
		made.markAncestors(tip.ID, covered)
	}
	var tips []Tip
	for _, tip := range slices.Concat(lines, rest) {
		isAnnotated := tip.Kind == InTag && tip.commit != tip.ID && !slices.Contains(others, tip.ID)
		tip.isOnlyName = isAnnotated && (covered[tip.commit] || !made.has(tip.commit))
		if isAnnotated || (made.has(tip.ID) && !covered[tip.ID]) {
			tips, covered[tip.ID] = append(tips, tip), true
		}
	}
	// A job that commits on a branch and switches back means that branch, whatever files it leaves lying about.
	main := r.workTrees[0]
	if len(tips) > 1 && tips[0].ID == main.snapshot && !made.has(main.head) && tips[1].Kind == OnBranch {
		tips[0], tips[1] = tips[1], tips[0]
		tips[1].Name = "uncommitted"
	}
	for _, tip := range slices.Concat(lines, rest) {
		if r.isNewName(tip, before, made, started) && !slices.ContainsFunc(tips, tip.isSameRef) {
			tip.isOnlyName = true
			tips = append(tips, tip)
		}
	}
	return tips, nil
}

// isNewName reports whether a candidate is a branch that the job made on a commit of its own, or a lightweight tag
// that it made anywhere.
func (r *scanned) isNewName(tip Tip, before refs, made history, started time.Time) bool {
	if tip.Kind == InTag {
		tag := r.refs.named[tags+tip.Name]
		return tag.id == tag.target && (r.tagged[tip.Name] || (made.has(tag.id) && tag.created >= started.Unix()))
	}
	return tip.branch != "" && tip.branch != before.head && made.has(tip.ID) && tip.ID == r.refs.named[tip.branch].id
}

// isSameRef reports whether another tip stands for the same tag or branch.
func (t Tip) isSameRef(other Tip) bool {
	if t.Kind == InTag {
		return other.Kind == InTag && other.Name == t.Name
	}
	return other.branch == t.branch
}

// taggedEntry starts the message of `git tag` in a reflog.
const taggedEntry = "tag: "

// readTagged finds the tags that the job made with `git tag`. A lightweight tag has no date, so only its reflog tells
// it from one that was fetched.
func (s *scanner) readTagged(r *scanned) {
	r.tagged = map[string]bool{}
	for ref, now := range r.refs.named {
		if name, isTag := strings.CutPrefix(ref, tags); isTag && now.id != r.source.Refs[ref] {
			log := s.readLines(filepath.Join(r.folders.common, "logs", ref))
			r.tagged[name] = len(log) > 0 && strings.Contains(log[len(log)-1], "\t"+taggedEntry)
		}
	}
}

// candidates returns all places that may hold work: the ends of branches, and the rest.
func (r *scanned) candidates(before refs, started time.Time) (lines, rest []Tip) {
	for i, w := range r.workTrees {
		name, branch := "worktree-"+filepath.Base(w.dir), ""
		if i == 0 && isID(r.refs.head) {
			name = "detached"
		} else if i == 0 {
			name, branch = strings.TrimPrefix(r.refs.head, branches), r.refs.head
		} else if w.snapshot == "" {
			branch = w.branch
		}
		if w.last() != "" {
			lines = append(lines, Tip{Kind: OnBranch, Name: name, ID: w.last(), branch: branch})
		}
	}
	changes := r.refs.changesSince(before)
	slices.SortStableFunc(changes, func(a, b RefChange) int {
		return cmp.Compare(r.refs.named[b.Name].created, r.refs.named[a.Name].created)
	})
	for _, change := range changes {
		now := r.refs.named[change.Name]
		switch name, isTag := strings.CutPrefix(change.Name, tags); {
		case change.After == "" || strings.HasPrefix(name, remotes):
		case strings.HasPrefix(name, branches):
			short := strings.TrimPrefix(name, branches)
			lines = append(lines, Tip{Kind: OnBranch, Name: short, ID: now.id, branch: name})
		case isTag && now.created >= started.Unix():
			rest = append(rest, Tip{Kind: InTag, Name: name, ID: now.id, commit: now.target})
		case isTag: // the tag may have been fetched, but its commit may have no other name
			rest = append(rest, Tip{Kind: InTag, Name: name, ID: now.target, commit: now.target})
		default:
			rest = append(rest, Tip{Kind: OnBranch, Name: strings.TrimPrefix(name, "refs/"), ID: now.target})
		}
	}
	for i, c := range r.refs.stashes {
		rest = append(rest, Tip{Kind: InStash, Name: "stash-" + strconv.Itoa(i), ID: c.ID})
	}
	return lines, rest
}

func idsOf(tips []Tip) []string {
	ids := make([]string, len(tips))
	for i, tip := range tips {
		ids[i] = tip.ID
	}
	return ids
}
