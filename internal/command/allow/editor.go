package allow

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"svc/internal/denial"
	"svc/internal/hint"
	"svc/internal/job"
	"svc/internal/state/store"
	"svc/policy"
)

// Editor changes one job's file and its list of new denials.
type Editor struct {
	Job   *job.Job
	Text  []byte // of the job's file, as it was read or last saved
	Dirs  job.Dirs
	Store *store.Store
	// Resolve returns what a run of the job would get.
	Resolve func(*job.Job) (*job.Plan, *policy.Policy, error)
}

// Propose answers the job's new denials. With all, it adds the dismissed and harmless ones of the last run.
func (e *Editor) Propose(all bool) (Proposal, error) {
	state, err := e.Store.JobState(e.Job.Name)
	if err != nil {
		return Proposal{}, err
	}
	last, _ := e.Store.Latest(e.Job.Name) // with no run, there is nothing to add
	in := Input{Denials: state.NewDenials}
	for _, d := range last.Denials {
		if all && !Contains(in.Denials, d) {
			in.Denials = append(in.Denials, d)
		}
	}
	if len(in.Denials) == 0 {
		return Proposal{}, nil
	}
	plan, fence, err := e.Resolve(e.Job)
	if err != nil {
		return Proposal{}, err
	}
	in.Policy, in.Path = fence, filepath.SplitList(plan.Env["PATH"])
	in.Presets, in.JobsFolder = e.Job.Presets, e.Dirs.Data
	if in.Signs, err = job.PresetSigns(fence.Home, fence.OS); err != nil {
		return Proposal{}, err
	}
	if !e.Job.Exec {
		script := ReadScripts(plan, e.Dirs.Home)
		in.Agents, in.Script = script.Agents, textOf(plan, script)
		if last.Outcome == store.Failed {
			in.readAhead(script)
		}
	}
	proposal := Propose(in)
	for i, g := range proposal.Grants {
		proposal.Grants[i].Replaces = overruling(e.Job, plan, g)
	}
	return e.verify(proposal), nil
}

// Grant adds proposed grants to the file, and takes the denials that they answer off the list.
func (e *Editor) Grant(grants []Grant) error {
	text, err := e.textWith(grants)
	if err != nil {
		return err
	}
	if err := e.save(text); err != nil {
		return err
	}
	return e.Forget(Proposal{Grants: grants}.Denials())
}

func (e *Editor) textWith(grants []Grant) (text []byte, err error) {
	text = e.Text
	var replaced []string
	for _, g := range grants {
		switch g.Key {
		case KeyPresets:
			text, err = job.AppendToList(text, "", g.Key, g.Value)
		case KeyListen:
			port, _ := strconv.Atoi(g.Value) // it was made from a number
			text, err = job.AppendNumbers(text, "fence", g.Key, port)
		default:
			text, err = job.AppendToList(text, "fence", g.Key, e.Spell(g.Value))
		}
		if err != nil {
			return nil, err
		}
		replaced = append(replaced, g.Replaces...)
	}
	return e.withoutReads(text, replaced)
}

// Replace saves a text with grants that the user has named, and takes the denials that it answers off the list.
func (e *Editor) Replace(text []byte) error {
	before, err := e.Propose(false)
	if err != nil {
		before = Proposal{} // the new text may be what puts the job right
	}
	if err := e.save(text); err != nil {
		return err
	}
	after, err := e.Propose(false)
	if err != nil {
		return err
	}
	// A preset does not open its program's files, but moves them.
	byPresets := slices.DeleteFunc(before.Grants, func(g Grant) bool {
		return g.Key != KeyPresets || !slices.Contains(e.Job.Presets, g.Value)
	})
	return e.Forget(Proposal{Grants: byPresets, Allowed: after.Allowed}.Denials())
}

// Spell returns a grant's value as the job's file should hold it.
func (e *Editor) Spell(value string) string {
	if filepath.IsAbs(value) {
		return e.Dirs.Spell(value)
	}
	return value
}

// save writes the job's new text, if the job would still start with it.
func (e *Editor) save(text []byte) error {
	changed, _, _, err := e.resolveText(text)
	if err != nil {
		err = fmt.Errorf("%s is unchanged, because it would not start: %w", job.DisplayName(e.Job.Name), err)
		return hint.With(err, "%s", hint.Of(err))
	}
	if err := e.Job.ReplaceFile(e.Text, text); err != nil {
		return err
	}
	e.Job, e.Text = changed, text
	return nil
}

func (e *Editor) resolveText(text []byte) (*job.Job, *job.Plan, *policy.Policy, error) {
	j, err := job.Parse(e.Dirs, e.Job.Name, text)
	if err != nil {
		return nil, nil, nil, err
	}
	plan, fence, err := e.Resolve(j)
	return j, plan, fence, err
}

// Forget takes denials off the list without dismissing them, so that one that comes again is seen.
func (e *Editor) Forget(denials []denial.Denial) error {
	if len(denials) == 0 {
		return nil
	}
	return e.Store.UpdateJob(e.Job.Name, func(state *store.JobState) {
		state.NewDenials = slices.DeleteFunc(state.NewDenials, func(d denial.Denial) bool {
			return Contains(denials, d)
		})
	})
}

// Dismiss stops calling denials new, now and in later runs.
func (e *Editor) Dismiss(denials []denial.Denial) error {
	if len(denials) == 0 {
		return nil
	}
	return e.Store.UpdateJob(e.Job.Name, func(state *store.JobState) { state.Dismiss(denials) })
}

// Contains reports whether the same denial as d is among denials.
func Contains(denials []denial.Denial, d denial.Denial) bool {
	return slices.ContainsFunc(denials, func(other denial.Denial) bool { return other.Key() == d.Key() })
}
