package status

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"svc/daemon/job"
)

// worthCaching is the number of reads that cost about as much as writing the cache.
const worthCaching = 16

// readAll asks the kernel for two stamps a job, and reads only what has changed since it was cached.
func (s source) readAll(began time.Time) ([]*Job, error) {
	cache := cache{path: filepath.Join(s.dirs.State, "status.cache"), key: s.cacheKey(began)}
	loaded := make(chan []Job, 1)
	go func() { loaded <- cache.load() }()
	names, err := job.Names(s.dirs)
	if err != nil {
		return nil, err
	}
	jobs := align(names, <-loaded)

	files, folders := openDir(s.dirs.Jobs()), openDir(s.records.JobsDir())
	defer func() { _, _ = unix.Close(files), unix.Close(folders) }()
	var reads atomic.Int64
	inParallel(jobs, func(j *Job) {
		// Stamps come before reads, so what is cached is never older than its stamp.
		file, folder := stampAt(files, j.Name+".toml"), stamp{}
		if folders >= 0 {
			folder = stampAt(folders, j.Name)
		} else {
			folder = stampOf(filepath.Join(s.records.JobsDir(), j.Name))
		}
		if len(s.unfinished[j.Name]) > 0 {
			folder = unknown
		}
		if file != j.file || file == unknown || file == (stamp{}) {
			parsed, err := job.Read(s.dirs, j.Name)
			j.Definition = define(s.dirs, parsed, err)
			if j.file = file; j.Error == "" && file.settledBy(began) {
				reads.Add(1)
			}
		}
		if folder != j.folder || folder == unknown {
			j.Past = readPast(s.records, j.Name, j.Recent)
			if j.folder = folder; folder.settledBy(began) {
				reads.Add(1)
			}
		}
	})
	jobs = slices.DeleteFunc(jobs, func(j *Job) bool { return j.Removed })
	if reads.Load() >= worthCaching {
		cache.save(jobs, began)
	}
	return jobs, nil
}

// align returns a Job for each of the sorted names, the cached one where there is one.
func align(names []string, cached []Job) []*Job {
	jobs := make([]*Job, len(names))
	for i, name := range names {
		for len(cached) > 0 && cached[0].Name < name {
			cached = cached[1:]
		}
		if len(cached) > 0 && cached[0].Name == name {
			jobs[i] = &cached[0]
		} else {
			jobs[i] = &Job{Name: name}
		}
	}
	return jobs
}

// cacheKey covers all that a job's definition depends on, besides its own file. It is nil while any of that is unsettled.
func (s source) cacheKey(began time.Time) []byte {
	binary, _ := os.Executable()
	paths := []string{binary}
	presets, _ := os.ReadDir(s.dirs.Presets())
	for _, preset := range presets {
		paths = append(paths, filepath.Join(s.dirs.Presets(), preset.Name()))
	}
	var key codec
	for _, dir := range []string{s.dirs.Home, s.dirs.Config, s.dirs.Data} {
		key.text(&dir)
	}
	for _, path := range paths {
		stamp := stampOf(path)
		if !stamp.settledBy(began) {
			return nil
		}
		key.text(&path)
		key.stamp(&stamp)
	}
	return key.out
}

// openDir returns -1 on failure, on which every stamp is unknown.
func openDir(path string) int {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1
	}
	return fd
}

func inParallel(jobs []*Job, do func(*Job)) {
	const fewestEach = 64
	var workers sync.WaitGroup
	for share := range slices.Chunk(jobs, max(fewestEach, len(jobs)/runtime.GOMAXPROCS(0)+1)) {
		workers.Go(func() {
			for _, j := range share {
				do(j)
			}
		})
	}
	workers.Wait()
}
