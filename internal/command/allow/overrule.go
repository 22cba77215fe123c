package allow

import (
	"path/filepath"
	"slices"

	"svc/internal/denial"
	"svc/internal/fsx"
	"svc/internal/job"
	"svc/internal/job/tomlx"
	"svc/policy"
)

// overruling returns the entries of a job's read list that would keep a new grant of write from working, since the
// more specific rule wins, and on a tie the stricter one. An entry inside the grant keeps that part read-only, and
// stays unless the job was refused a change there. A passage to the grant has done its work, and goes too.
func overruling(j *job.Job, plan *job.Plan, g Grant) (entries []string) {
	if !g.isPath() {
		return nil
	}
	granted := fsx.Real(g.Value)
	for i, path := range ownFence(plan).Read {
		path = fsx.Real(path)
		isInTheWay := path == granted || slices.ContainsFunc(g.Denials, func(d denial.Denial) bool {
			return isChange(d) && fsx.Within(fsx.Real(d.Path), path)
		})
		isSpentPassage := filepath.Base(path) == passageName && fsx.Within(granted, filepath.Dir(path))
		if isSpentPassage || (g.Key == KeyWrite && fsx.Within(path, granted) && isInTheWay) {
			entries = append(entries, j.Fence.Read[i])
		}
	}
	return entries
}

func isChange(d denial.Denial) bool {
	return filepath.IsAbs(d.Path) && d.Op != denial.Read && d.Op != denial.Connect && !isNeedlessMkdir(d)
}

// ownFence returns the lists of the job's own file, expanded entry by entry.
func ownFence(plan *job.Plan) policy.Fence {
	for _, layer := range plan.Layers {
		if layer.Origin.Kind == policy.FromJobFile {
			return layer.Fence
		}
	}
	return policy.Fence{}
}

// MakeWritable returns a text without the job's entries of read that would overrule the given entries of its write,
// and those that it took out.
func (e *Editor) MakeWritable(text []byte, writes []string) (_ []byte, replaced []string, err error) {
	changed, changedPlan, _, changedErr := e.resolveText(text)
	plan, _, err := e.Resolve(e.Job)
	if err != nil || changedErr != nil {
		return text, nil, nil // saving it says what is wrong
	}
	state, err := e.Store.JobState(e.Job.Name)
	if err != nil {
		return nil, nil, err
	}
	for i, path := range ownFence(changedPlan).Write {
		if slices.Contains(writes, changed.Fence.Write[i]) {
			g := Grant{Key: KeyWrite, Value: path, Denials: state.NewDenials}
			replaced = append(replaced, overruling(e.Job, plan, g)...)
		}
	}
	replaced = slices.Compact(slices.Sorted(slices.Values(replaced)))
	text, err = e.withoutReads(text, replaced)
	return text, replaced, err
}

// withoutReads takes entries out of read. One that is a symlink, or leads through one, moves to write, since the job
// sees only the symlinks that its entries name.
func (e *Editor) withoutReads(text []byte, entries []string) ([]byte, error) {
	if len(entries) == 0 {
		return text, nil
	}
	plan, _, err := e.Resolve(e.Job)
	if err != nil {
		return nil, err
	}
	for i, path := range ownFence(plan).Read {
		entry := e.Job.Fence.Read[i]
		if !slices.Contains(entries, entry) {
			continue
		}
		text, err = tomlx.Remove(text, tomlx.Key{Path: []string{"fence", KeyRead}}, entry)
		_, links, _ := fsx.RealPath(path) // the fence has just resolved it
		isOwnLink := func(link fsx.Link) bool { return !fsx.Within(e.Dirs.Home, link.Path) }
		if err == nil && slices.ContainsFunc(links, isOwnLink) && filepath.Base(path) != passageName {
			text, err = job.AppendToList(text, "fence", KeyWrite, entry)
		}
		if err != nil {
			return nil, err
		}
	}
	return text, nil
}
