package undo

import (
	"maps"
	"slices"
)

// progress is an undo that has begun. All else that a resumed undo needs to know shows in the files themselves.
type progress struct {
	paths  []string
	staged bool // every old file is in place or waits under its staging name
}

func readProgress(dir string) (*progress, error) {
	dec, err := readOwn(dir, progressFile)
	if dec == nil || err != nil {
		return nil, err
	}
	p := &progress{staged: dec.flag()}
	for dec.end() && dec.more() {
		p.paths = append(p.paths, dec.path())
	}
	if dec.bad {
		return nil, errDamaged
	}
	return p, nil
}

func (p *progress) write(dir string) error {
	var e encoder
	e.header(progressFile).flag(p.staged).end()
	for _, path := range p.paths {
		e.text(path).end()
	}
	return replaceFile(child(dir, progressFile), e.buf, true)
}

// Unfinished reports whether an undo of the run has begun and not ended.
func Unfinished(dir string) bool { return exists(child(dir, progressFile)) }

// A restoration says that a file which once had one ctime has another since it was put back. An earlier run of the
// job knows it by the first.
type restoration struct{ was, is int64 }

// readUndone returns the paths of a run that have been put back.
func readUndone(dir string) (map[string]restoration, error) {
	undone := map[string]restoration{}
	dec, err := readOwn(dir, undoneFile)
	if dec == nil || err != nil {
		return undone, err
	}
	for dec.end() && dec.more() {
		path := dec.path()
		undone[path] = restoration{dec.num(), dec.num()}
	}
	if dec.bad {
		return nil, errDamaged
	}
	return undone, nil
}

func writeUndone(dir string, undone map[string]restoration) error {
	var e encoder
	e.header(undoneFile).end()
	for _, path := range slices.Sorted(maps.Keys(undone)) {
		e.text(path).num(undone[path].was).num(undone[path].is).end()
	}
	return replaceFile(child(dir, undoneFile), e.buf, true)
}
