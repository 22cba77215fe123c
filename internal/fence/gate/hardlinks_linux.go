package gate

import (
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"svc/internal/fsx"
	"svc/policy"
)

// linkIndex knows where the names of a file may be. The write grants are searched only when a file with several names
// is changed, and only until all of those are found. What it holds are guesses: writableNames looks at each.
type linkIndex struct {
	names   map[uint64][]entry // by inode number
	top     folder
	survey  survey
	pending []*folder // yet to be listed in this search; the last comes first
	// searches counts those begun. The first trusts the inode numbers in a folder's listing, which is ten times as
	// quick as asking each file. Later ones ask, since some file systems list other numbers.
	searches int
	spent    time.Duration // on this search
	next     time.Time     // the earliest for another
}

// restFactor bounds the time lost to a job that keeps trying a file with a name outside its grants.
const restFactor = 20

// writableNames returns all the names of a file, or nil unless each is one that the job may write.
func (j *judge) writableNames(at *resolvedPath) []string {
	x, wanted := &j.links, int(at.stat.Nlink)
	for {
		if len(x.names[at.stat.Ino]) >= wanted {
			if names := j.confirmNames(at); len(names) >= wanted {
				return names
			}
		}
		if len(x.pending) == 0 && !x.beginSearch(j.Policy.WriteRoots()) {
			return nil
		}
		if parent := path.Dir(at.path); !at.unnamed && j.Policy.Decide(parent).IsGrant() {
			x.enqueue(x.top.find(parent)) // links are often side by side
		}
		for _, dir := range x.survey.foldersWith(at.stat.Ino) {
			x.enqueue(x.top.find(dir))
		}
		x.searchFor(at.stat.Ino, max(wanted, len(x.names[at.stat.Ino])+1))
	}
}

// confirmNames returns the guesses that are writable names of the file, and drops those that are outdated.
func (j *judge) confirmNames(at *resolvedPath) (names []string) {
	// Two paths are one name if a mount shows their folder twice.
	type link struct {
		folder inode
		name   string
	}
	counted := map[link]bool{}
	j.links.names[at.stat.Ino] = slices.DeleteFunc(j.links.names[at.stat.Ino], func(e entry) bool {
		var known resolvedPath
		defer known.close()
		var parent unix.Stat_t
		if j.lookUp(&known, e.path()) != nil || !known.exists || known.stat.Ino != at.stat.Ino ||
			unix.Fstat(known.dir, &parent) != nil || counted[link{inodeOf(&parent), e.name}] {
			return true
		}
		counted[link{inodeOf(&parent), e.name}] = true
		if known.stat.Dev == at.stat.Dev && j.decide(known.path, known.kind()).Access == policy.Write {
			names = append(names, known.path)
		}
		return false
	})
	return names
}

func (x *linkIndex) beginSearch(roots []string) bool {
	if time.Now().Before(x.next) {
		return false
	}
	x.searches++
	x.spent = 0
	if x.searches > 1 {
		x.names = nil
	}
	for _, root := range roots {
		var st unix.Stat_t
		if unix.Lstat(root, &st) == nil && st.Mode&unix.S_IFMT != unix.S_IFDIR {
			x.guess(st.Ino, x.top.entryAt(root))
		}
		x.enqueue(x.top.find(root))
	}
	return len(x.pending) > 0
}

func (x *linkIndex) enqueue(f *folder) {
	if f.listedIn != x.searches {
		x.pending = append(x.pending, f)
	}
}

// searchFor lists folders until there are so many guesses for an inode number, or the search is over.
func (x *linkIndex) searchFor(number uint64, guesses int) {
	began := time.Now()
	for len(x.pending) > 0 && len(x.names[number]) < guesses {
		f := x.pending[len(x.pending)-1]
		x.pending = x.pending[:len(x.pending)-1]
		if f.listedIn != x.searches {
			f.listedIn = x.searches
			x.list(f)
		}
	}
	x.spent += time.Since(began)
	if len(x.pending) == 0 && x.searches > 1 {
		x.next = time.Now().Add(max(time.Second, restFactor*x.spent))
	}
}

// list passes over a folder that cannot be listed. That hides names, which can only lead to a refusal.
func (x *linkIndex) list(f *folder) {
	dir, err := os.OpenFile(f.path(), unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := fsx.List(dir)
	for _, e := range entries {
		var st unix.Stat_t
		switch {
		case e.Type.IsDir():
			x.enqueue(f.child(e.Name))
		case x.searches == 1:
			x.guess(e.Inode, entry{f, e.Name})
		case unix.Fstatat(int(dir.Fd()), e.Name, &st, noFollow) == nil && st.Nlink > 1:
			x.guess(st.Ino, entry{f, e.Name})
		}
	}
}

func (x *linkIndex) guess(number uint64, e entry) {
	if x.names == nil {
		x.names = map[uint64][]entry{}
	}
	x.names[number] = append(x.names[number], e)
}

// add notes a link that the job has made.
func (x *linkIndex) add(source *resolvedPath, path string) {
	x.guess(source.stat.Ino, x.top.entryAt(path))
	if !source.unnamed {
		x.guess(source.stat.Ino, x.top.entryAt(source.path))
	}
}

func (x *linkIndex) remove(at *resolvedPath) {
	if known := x.names[at.stat.Ino]; len(known) > 0 {
		gone := x.top.entryAt(at.path)
		x.names[at.stat.Ino] = slices.DeleteFunc(known, func(e entry) bool { return e == gone })
		if len(x.names[at.stat.Ino]) == 0 {
			delete(x.names, at.stat.Ino)
		}
	}
}

// renamed follows a rename, or an exchange, that has succeeded.
func (x *linkIndex) renamed(from, to *resolvedPath, exchange bool) {
	if x.names == nil && x.searches == 0 {
		return
	}
	if from.is(unix.S_IFDIR) || to.is(unix.S_IFDIR) {
		// After a plain rename, what was known below the target is outdated wherever it goes.
		source, target := x.top.find(from.path), x.top.find(to.path)
		source.swap(target)
		if len(x.pending) > 0 {
			x.enqueue(source)
			x.enqueue(target)
		}
	}
	follow := func(file *resolvedPath, path string) {
		if !file.is(unix.S_IFDIR) && file.stat.Nlink > 1 {
			x.remove(file)
			x.guess(file.stat.Ino, x.top.entryAt(path))
		}
	}
	if inodeOf(&from.stat) == inodeOf(&to.stat) {
		return // between two names of one file, a rename does nothing
	}
	follow(from, to.path)
	if exchange {
		follow(to, from.path)
	}
}
