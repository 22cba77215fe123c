package gate

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func openPath(t *testing.T, path string) int {
	fd, err := unix.Open(path, pathFlags, 0)
	must(t, err)
	t.Cleanup(func() { closeFD(fd) })
	return fd
}

func realTempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

func TestPathsResolveAsForTheCaller(t *testing.T) {
	root := realTempDir(t)
	t.Chdir(root)
	must(t, os.MkdirAll("a/b", 0o755))
	must(t, os.WriteFile("a/file", nil, 0o644))
	links := map[string]string{"deep": "a/b", "absolute": root + "/a/file", "dangling": "a/new", "loop": "loop"}
	for link, target := range links {
		must(t, os.Symlink(target, link))
	}
	r := newResolver(openPath(t, "/proc"), openPath(t, "/proc/self/fd"), -1)
	gatePid = 1 // this process plays the caller
	caller := &call{tid: os.Getpid()}
	for _, c := range []struct {
		spelled string
		follow  following
		want    string
		exists  bool
		err     error
	}{
		{"a//./file", followAlways, "a/file", true, nil},
		{"deep/../file", followAlways, "a/file", true, nil},
		{"deep/new", followNever, "a/b/new", false, nil},
		{"absolute", followAlways, "a/file", true, nil},
		{"absolute", followNever, "absolute", true, nil},
		{"deep", followIfSlash, "deep", true, nil},
		{"deep/", followIfSlash, "a/b", true, nil},
		{"dangling", followUnlessSlash, "a/new", false, nil},
		{"/proc/self/cwd/a", followAlways, "a", true, nil},
		{"missing/../a", followAlways, "a", false, unix.ENOENT},
		{"a/file/x", followAlways, "a/file/x", false, unix.ENOTDIR},
		{"loop", followAlways, "", false, unix.ELOOP},
		{"", followAlways, "", false, unix.ENOENT},
	} {
		var at resolvedPath
		err := r.resolve(caller, unix.AT_FDCWD, c.spelled, c.follow, &at)
		at.close()
		got := strings.TrimPrefix(at.path, root+"/")
		if got != c.want || err != c.err || (err == nil && at.exists != c.exists) {
			t.Errorf("%q: got %q, exists %v, %v; want %+v", c.spelled, got, at.exists, err, c)
		}
	}

	fd := openPath(t, "a/file")
	for _, deleted := range []bool{false, true} {
		if deleted {
			must(t, os.Remove("a/file"))
		}
		var at resolvedPath
		must(t, r.resolve(caller, unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), followAlways, &at))
		at.close()
		if !at.exists || at.unnamed != deleted {
			t.Errorf("deleted %v: got exists %v, unnamed %v", deleted, at.exists, at.unnamed)
		}
	}
}

func TestAPathStartsFromWhatItsDescriptorIsNow(t *testing.T) {
	first, second := realTempDir(t), realTempDir(t)
	r := newResolver(openPath(t, "/proc"), openPath(t, "/proc/self/fd"), -1)
	caller, dir := &call{tid: os.Getpid()}, openPath(t, first)
	want := func(path string, wantErr error) {
		t.Helper()
		if got, err := r.folderPath(caller, dir); err != wantErr || (err == nil && got != path) {
			t.Errorf("got %q, %v; want %q, %v", got, err, path, wantErr)
		}
	}
	want(first, nil)
	must(t, unix.Dup3(openPath(t, second), dir, unix.O_CLOEXEC))
	want(second, nil)
	must(t, os.Rename(second, first+"/moved"))
	want(first+"/moved", nil)
	must(t, unix.Dup3(openPath(t, "/proc/self/ns/uts"), dir, unix.O_CLOEXEC))
	want("", unix.ENOTDIR)
}
