package work

import (
	"cmp"
	"slices"
	"strings"
)

// IsPushed reports whether the clone's remote-tracking branches had all of the work. A job can write those itself, so
// this is never a reason to delete anything.
func (w *Work) IsPushed() bool {
	return !w.NeedsClone() && !slices.ContainsFunc(w.Repositories, func(r Repository) bool { return !r.Pushed })
}

func (s *saver) isPushed() (bool, error) {
	var tracked []string
	for name, r := range s.refs.named {
		if strings.HasPrefix(name, remotes) {
			tracked = append(tracked, r.id)
		}
	}
	if len(tracked) == 0 {
		return false, nil
	}
	rest, err := s.git.revList(idsOf(s.tips), slices.Concat(s.known, tracked), "--max-count=1")
	return len(rest) == 0, err
}

// FindArrived returns the work that has reached the user's repositories without svc keep, as by a push and a fetch,
// each with the name of a ref that has it. It asks only those repositories, and no clone.
func FindArrived(fence Fence, waiting []*Work) (map[*Work]string, error) {
	tips, present := map[string][]string{}, map[string]bool{}
	for _, w := range waiting {
		for _, r := range w.Repositories {
			tips[r.Source.GitDir] = append(tips[r.Source.GitDir], idsOf(r.Tips)...)
		}
	}
	delete(tips, "") // a repository that only the clone had
	for gitDir, ids := range tips {
		found, err := gitAt(fence, gitDir).present(ids)
		if err != nil && !gitRefused(err) { // a submodule may be gone
			return nil, err
		}
		for _, id := range found {
			present[gitDir+id] = true
		}
	}
	arrived := map[*Work]string{}
	for _, w := range waiting {
		name, err := w.findHolder(fence, present)
		if err != nil {
			return nil, err
		}
		if name != "" {
			arrived[w] = name
		}
	}
	return arrived, nil
}

// findHolder returns a ref of the user's that has the main tip, or "" unless their refs have every tip.
func (w *Work) findHolder(fence Fence, present map[string]bool) (name string, err error) {
	if w.NeedsClone() {
		return "", nil
	}
	for _, r := range w.Repositories {
		if slices.ContainsFunc(r.Tips, func(tip Tip) bool { return !present[r.Source.GitDir+tip.ID] }) {
			return "", nil
		}
	}
	for _, r := range w.Repositories {
		for _, tip := range r.Tips {
			args := []string{"for-each-ref", "--count=1", "--format=%(refname:short)"}
			if tip.Kind == InTag {
				args = append(args, "--points-at="+tip.ID, tags+tip.Name)
			} else {
				args = append(args, "--contains="+tip.ID, "--sort=symref", branches, remotes)
			}
			holder, err := gitAt(fence, r.Source.GitDir).optional(args...)
			if holder == "" {
				return "", err
			}
			name = cmp.Or(name, holder)
		}
	}
	return name, nil
}
