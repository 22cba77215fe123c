package undo

import "strings"

// Kinds of entry.
const (
	Added    = "added"
	Modified = "modified"
	Deleted  = "deleted"
	Renamed  = "renamed"
)

// An Entry is a change as a person counts them: a rename is one entry, and a folder is none if its files say it all.
type Entry struct {
	Kind     string
	Old, New *Change // the changes that hold the two states; the same but for a rename
}

// Path returns the entry's path, for a rename the new one.
func (e Entry) Path() string { return e.New.Path }

// Entries returns the run's changes, by path.
func (m *Manifest) Entries() []Entry { return m.entries(m.Changes) }

func (m *Manifest) entries(changes []*Change) []Entry {
	renamedFrom := map[string]*Change{}
	for _, c := range changes {
		if c.moved() && !c.After.Exists() && renamedFrom[c.At] == nil && !m.find(c.At).Before.Exists() {
			renamedFrom[c.At] = c
		}
	}
	entries := make([]Entry, 0, len(changes))
	for _, c := range changes {
		e := Entry{Modified, c, c}
		switch {
		case renamedFrom[c.At] == c:
			continue
		case renamedFrom[c.Path] != nil:
			e.Kind, e.Old = Renamed, renamedFrom[c.Path]
		case !c.Before.Exists():
			e.Kind = Added
		case !c.After.Exists():
			e.Kind = Deleted
		}
		if e.Kind == Modified || !c.Before.IsDir() && !c.After.IsDir() || len(m.below(c.Path)) == 0 {
			entries = append(entries, e)
		}
	}
	return entries
}

// gitFolder returns the .git folder that path lies in, or "".
func gitFolder(path string) string {
	const name = "/.git/"
	if i := strings.Index(path, name); i >= 0 {
		return path[:i+len(name)-1]
	}
	return ""
}
