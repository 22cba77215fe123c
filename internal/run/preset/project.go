package preset

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"svc/internal/fsx"
	"svc/internal/job"
	"svc/internal/shell"
)

// These bound the look at a project, which every run takes.
const (
	maxProjectDepth   = 2
	maxProjectFolders = 100
	maxFolderEntries  = 2000
	// A folder of this size has hundreds of entries. Where there are many such, they hold data and not packages.
	largeFolderSize = 8 << 10
	maxLargeFolders = 5
)

// project is what shows which tools a job uses. The job can steer it, so it decides nothing but that.
type project struct {
	folders map[string][]string // by the name of an entry that they have
	words   map[string]bool     // of the commands and their scripts, without folders
}

// surveyProject lists dir, the folders just below it and those above it, and reads the job's commands.
func surveyProject(plan *job.Plan, home string) *project {
	p := &project{folders: map[string][]string{}, words: map[string]bool{}}
	dir := plan.Dir
	if !fsx.Exists(dir) {
		dir = plan.Origin // the clone is yet to be made
	}
	level, left, large := []string{dir}, maxProjectFolders, 0
	for range maxProjectDepth + 1 {
		var below []string
		for _, folder := range level[:min(len(level), left)] {
			left--
			isLarge := sizeOf(folder) > largeFolderSize
			if isLarge {
				large++
			}
			if !isLarge || large <= maxLargeFolders {
				below = append(below, p.list(folder)...)
			}
		}
		level = below
	}
	// A package of a monorepo has its lock file at the top.
	for _, folder := range foldersUpToRepository(dir, home) {
		p.list(folder)
	}
	for _, call := range calls(plan, dir, home) {
		for _, word := range append([]string{call.Program}, call.Args...) {
			p.words[filepath.Base(word)] = true
		}
	}
	return p
}

// calls returns what the job's commands and their scripts run.
func calls(plan *job.Plan, dir, home string) (all []shell.Call) {
	for _, argv := range [][]string{plan.Argv, plan.Setup, plan.Expect.Command} {
		if len(argv) > 0 {
			command := shell.Command{Argv: argv, Env: plan.Env, Dir: dir, Home: home, ReadScript: shell.ReadScript}
			all = append(all, shell.Analyze(command).Calls...)
		}
	}
	return all
}

func sizeOf(folder string) int64 {
	info, err := os.Stat(folder)
	if err != nil {
		return 0
	}
	return info.Size()
}

// list notes a folder's entries, and returns the folders in it that may hold a part of the project.
func (p *project) list(folder string) (below []string) {
	file, err := os.OpenFile(folder, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	entries, _ := file.ReadDir(maxFolderEntries) // what is not found opens nothing
	for _, e := range entries {
		p.folders[e.Name()] = append(p.folders[e.Name()], folder)
		if e.IsDir() && !strings.HasPrefix(e.Name(), ".") && e.Name() != "node_modules" {
			below = append(below, fsx.Join(folder, e.Name()))
		}
	}
	slices.Sort(below)
	return below
}

// foldersUpToRepository returns the folders above dir as far as the top of its repository, if it is in one below home.
func foldersUpToRepository(dir, home string) (folders []string) {
	for !fsx.Within(home, dir) {
		if fsx.Exists(fsx.Join(dir, ".git")) {
			return folders
		}
		dir = filepath.Dir(dir)
		folders = append(folders, dir)
	}
	return nil
}

func (p *project) uses(tool job.Tool) bool {
	return len(tool.Files)+len(tool.Programs) == 0 || slices.ContainsFunc(tool.Files, p.has) ||
		slices.ContainsFunc(tool.Programs, func(name string) bool { return p.words[name] })
}

func (p *project) has(glob string) bool {
	if !hasWildcard(glob) {
		return p.folders[glob] != nil
	}
	for name := range p.folders {
		if doublestar.MatchUnvalidated(glob, name) {
			return true
		}
	}
	return false
}

func hasWildcard(glob string) bool { return strings.ContainsAny(glob, `*?[{\`) }
