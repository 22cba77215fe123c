package policy

import (
	"io/fs"
	"os"
	"slices"
	"strings"

	"svc/internal/fsx"
)

// walkedFolder is one folder of a write grant, with its listing once that is made.
type walkedFolder struct {
	path      string
	inPackage bool // in node_modules
	entries   []fsx.Listed
	err       error
}

// walk scans a whole tree. A job's first write waits for it, so the folders are listed many at a time.
func (s *scan) walk(root string) {
	const batchSize = 64
	for pending := []walkedFolder{{path: root}}; len(pending) > 0; {
		rest := max(len(pending)-batchSize, 0)
		batch := slices.DeleteFunc(slices.Clone(pending[rest:]), func(f walkedFolder) bool {
			return slices.Contains(s.archives, f.path)
		})
		pending = pending[:rest]
		fsx.InParallel(len(batch), func(i int) {
			f := &batch[i]
			f.err = readFolder(s.disk.Root+f.path, func(file *os.File) (err error) {
				f.entries, err = fsx.List(file)
				return err
			})
		})
		for _, f := range batch {
			pending = append(pending, s.inspectListing(f)...)
		}
	}
}

// inspectListing returns the folders that the walk has to enter.
func (s *scan) inspectListing(f walkedFolder) (below []walkedFolder) {
	s.noteUnlisted(f.path, f.err)
	if s.saw != nil {
		s.saw(f.path, f.entries)
	}
	for _, e := range f.entries {
		if e.Type&fs.ModeSymlink != 0 || strings.HasSuffix(fsx.Fold(e.Name), GitPointer) {
			path := fsx.Join(f.path, e.Name)
			s.inspect(path, path, 0)
		}
		if strings.EqualFold(e.Name, "HEAD") {
			s.inspectBare(f.path)
		}
		if s.visit != nil && !f.inPackage {
			s.visit(f.path, e.Name)
		}
		if e.Type.IsDir() && e.Name != GitPointer { // inspect has seen what matters in there
			inPackage := f.inPackage || e.Name == "node_modules"
			below = append(below, walkedFolder{path: fsx.Join(f.path, e.Name), inPackage: inPackage})
		}
	}
	return below
}
