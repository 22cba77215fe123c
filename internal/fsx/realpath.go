package fsx

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxSymlinks is how many symlinks Linux follows in one path.
const maxSymlinks = 40

// DataVolume is where a Mac mounts the volume that firmlinks such as /Users lead into.
const DataVolume = "/System/Volumes/Data"

// Link is a symlink and its text.
type Link struct{ Path, Target string }

// Node is what lstat and readlink say of a path.
type Node struct {
	Exists bool
	Mode   fs.FileMode
	Target string // of a symlink
}

// Resolved is a path with its symlinks resolved, as far as it exists.
type Resolved struct {
	Node
	Path  string
	Links []Link // those on the way, in order
}

// RealPath resolves the symlinks of an absolute path that need not exist, and returns those that it passed.
func RealPath(path string) (string, []Link, error) {
	resolved, err := Resolver{}.Resolve(path)
	return resolved.Path, resolved.Links, err
}

// Real returns an absolute path without its symlinks, or as it is if they loop.
func Real(path string) string {
	if target, _, err := RealPath(path); err == nil {
		return target
	}
	return path
}

// Resolver resolves paths. The zero value looks at the disk each time.
type Resolver struct {
	Root  string          // a path to the machine's root, where that is not "/"
	Cache map[string]Node // optional; never invalidated
}

// Lstat looks at path without following a symlink at its end. What cannot be looked at does not exist.
func (r Resolver) Lstat(path string) Node {
	node, cached := r.Cache[path]
	if cached {
		return node
	}
	if info, err := os.Lstat(r.Root + path); err == nil {
		node = Node{Exists: true, Mode: info.Mode()}
		if node.Mode&fs.ModeSymlink != 0 {
			node.Target, _ = os.Readlink(r.Root + path)
		}
	}
	if r.Cache != nil {
		r.Cache[path] = node
	}
	return node
}

// Resolve follows symlinks as the kernel does. The part that does not exist is kept as spelled.
// The only error is a loop, which comes with the links passed so far.
func (r Resolver) Resolve(path string) (Resolved, error) {
	at := Resolved{Path: "/", Node: Node{Exists: true, Mode: fs.ModeDir}}
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		switch name {
		case "", ".":
			continue
		case "..":
			at.Path = filepath.Dir(at.Path)
			at.Node = r.Lstat(at.Path)
			continue
		}
		next := Join(at.Path, name)
		var node Node
		if at.Exists {
			node = r.Lstat(next)
		}
		if node.Target == "" {
			at.Path, at.Node = withoutFirmlink(next, DataVolume), node
			continue
		}
		at.Links = append(at.Links, Link{next, node.Target})
		if len(at.Links) > maxSymlinks {
			return at, &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		rest = node.Target + "/" + rest
		if filepath.IsAbs(node.Target) {
			at.Path = "/"
		}
	}
	return at, nil
}

// withoutFirmlink gives a folder of the data volume its usual name, the only one that Seatbelt matches.
func withoutFirmlink(path, volume string) string {
	usual, onVolume := strings.CutPrefix(path, volume)
	if !onVolume || !strings.HasPrefix(usual, "/") {
		return path
	}
	here, _ := os.Lstat(path)
	if there, err := os.Lstat(usual); err != nil || !os.SameFile(here, there) {
		return path
	}
	return usual
}
