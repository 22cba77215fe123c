package gate

import (
	"path"
	"strings"

	"svc/internal/fsx"
)

// folder is a node in a tree of paths. It knows only its own name, so a rename takes all below it along at no cost.
type folder struct {
	parent   *folder
	name     string
	children map[string]*folder
	listedIn int // the last search of linkIndex that listed it
}

// entry is a name in a folder.
type entry struct {
	in   *folder
	name string
}

func (e entry) path() string { return fsx.Join(e.in.path(), e.name) }

func (f *folder) path() string {
	if f.parent == nil {
		return "/"
	}
	return fsx.Join(f.parent.path(), f.name)
}

func (f *folder) child(name string) *folder {
	if f.children == nil {
		f.children = map[string]*folder{}
	}
	if f.children[name] == nil {
		f.children[name] = &folder{parent: f, name: name}
	}
	return f.children[name]
}

// find returns the node of a path below f, which it adds if need be.
func (f *folder) find(dir string) *folder {
	for name := range strings.FieldsFuncSeq(dir, func(r rune) bool { return r == '/' }) {
		f = f.child(name)
	}
	return f
}

func (f *folder) entryAt(file string) entry {
	dir, name := path.Split(file)
	return entry{f.find(dir), name}
}

// swap exchanges the places of two folders, neither of which is within the other.
func (f *folder) swap(other *folder) {
	f.parent, other.parent = other.parent, f.parent
	f.name, other.name = other.name, f.name
	f.parent.children[f.name], other.parent.children[other.name] = f, other
}
