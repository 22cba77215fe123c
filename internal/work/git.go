package work

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"svc/internal/fsx"
	"svc/internal/undo"
)

// Fence runs programs in a sandbox that has been proved.
type Fence interface {
	// Run waits for a command. If that fails by itself, the error is an ExitError.
	Run(Command) error
	// Scratch is a folder that svc and the commands both write. It goes with the fence.
	Scratch() string
}

// Command is a program on PATH with its arguments. Dir, Env and the streams may be empty.
type Command struct {
	Argv, Env      []string
	Dir            string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// ExitError is the exit code of a command that failed.
type ExitError int

func (e ExitError) Error() string { return fmt.Sprintf("exit %d", int(e)) }

// gitRefused reports whether git itself failed, as opposed to being stopped or not starting.
func gitRefused(err error) bool {
	_, refused := errors.AsType[ExitError](err)
	return refused
}

const (
	maxOutput     = 256 << 20
	maxComplaints = 4 << 10
)

// git runs git on one repository.
type git struct {
	fence      Fence
	dir        string // the working directory
	env        []string
	settings   []string       // each as KEY=VALUE
	complaints *limitedBuffer // if set, gets stderr
}

// gitAt is git for the repository whose git folder, or .git file, is given. Its work tree is none of git's business,
// and may be closed.
func gitAt(fence Fence, gitDir string) git {
	return git{fence: fence, env: []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + fence.Scratch()}}
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) setting(settings ...string) git {
	g.settings = slices.Concat(g.settings, settings)
	return g
}

// in gives git a work tree.
func (g git) in(dir string) git {
	g.dir = dir
	return g.with("GIT_WORK_TREE=" + dir)
}

// asSvc signs what git logs, also for a user who has set no name.
func (g git) asSvc() git {
	return g.with("GIT_AUTHOR_NAME=svc", "GIT_AUTHOR_EMAIL=svc@localhost",
		"GIT_COMMITTER_NAME=svc", "GIT_COMMITTER_EMAIL=svc@localhost")
}

// durably is for writing to the user's repository something whose other copy is deleted next.
func (g git) durably() git { return g.asSvc().setting("core.fsync=all") }

// stream runs git with no hook, no monitor and no transport. Those are the ways in which a repository's settings start
// a program from the commands that this package uses on a job's repository.
func (g git) stream(stdin io.Reader, stdout io.Writer, args ...string) error {
	argv := []string{"git"}
	for _, setting := range append([]string{
		"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "core.safecrlf=false",
		"submodule.recurse=false", "gc.auto=0", "diff.suppressBlankEmpty=false", "core.bigFileThreshold=8m",
	}, g.settings...) {
		argv = append(argv, "-c", setting)
	}
	env := []string{
		"GIT_ALLOW_PROTOCOL=none", "GIT_NO_REPLACE_OBJECTS=1", "GIT_DEFAULT_REF_FORMAT=files", "LC_ALL=C",
		"GIT_TERMINAL_PROMPT=0",
	}
	stderr := g.complaints
	if stderr == nil {
		stderr = &limitedBuffer{limit: maxComplaints}
	}
	err := g.fence.Run(Command{
		Argv: append(argv, args...), Env: append(env, g.env...), Dir: g.dir,
		Stdin: stdin, Stdout: stdout, Stderr: stderr,
	})
	if gitRefused(err) {
		lines := splitLines(stderr.text.String())
		return fmt.Errorf("git %s: %.400s (%w)", args[0], strings.Join(lines[max(len(lines)-3, 0):], "; "), err)
	}
	return err
}

// text returns git's output, less the last newline.
func (g git) text(input string, args ...string) (string, error) {
	out := &limitedBuffer{limit: maxOutput}
	err := g.stream(strings.NewReader(input), out, args...)
	if err == nil && out.overflowed {
		err = fmt.Errorf("git %s printed more than %d MiB", args[0], maxOutput>>20)
	}
	return strings.TrimSuffix(out.text.String(), "\n"), err
}

func (g git) run(args ...string) error { return g.stream(nil, nil, args...) }

// optional is text for a question to which git may have no answer, and then returns "".
func (g git) optional(args ...string) (string, error) {
	text, err := g.text("", args...)
	if gitRefused(err) {
		return "", nil
	}
	return text, err
}

// revList lists what can be reached from tips and not from others. Objects that do not exist are passed over.
func (g git) revList(tips, others []string, options ...string) ([]string, error) {
	if len(tips) == 0 {
		return nil, nil
	}
	args := slices.Concat([]string{"rev-list", "--ignore-missing"}, options, []string{"--stdin"})
	text, err := g.text(revisions(tips, others), args...)
	return splitLines(text), err
}

// commitTree makes a commit of svc's. The same arguments give the same commit. parent may be empty.
func (g git) commitTree(tree, parent, subject string, at time.Time) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	date := fmt.Sprintf("@%d +0000", at.Unix())
	return g.asSvc().with("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date).text(subject+"\n", args...)
}

// pack writes the objects that can be reached from tips and not from others.
func (g git) pack(out io.Writer, tips, others []string) error {
	return g.stream(strings.NewReader(revisions(tips, others)), out,
		"pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset", "--no-use-bitmap-index")
}

func revisions(tips, others []string) string {
	var text strings.Builder
	for _, id := range tips {
		text.WriteString(id + "\n")
	}
	for _, id := range others {
		text.WriteString("^" + id + "\n")
	}
	return text.String()
}

// newScratchRepository makes an empty repository with svc's own settings, which borrows the source's objects and those
// in the other folders.
func newScratchRepository(fence Fence, source Source, objects ...string) (g git, dir string, err error) {
	if dir, err = os.MkdirTemp(fence.Scratch(), "repository-"); err != nil {
		return g, "", err
	}
	err = git{fence: fence}.run("init", "--quiet", "--bare", "--template=", "--object-format="+source.Format, dir)
	if err != nil {
		return g, "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return g, "", err
	}
	defer root.Close()
	return gitAt(fence, dir), dir, source.lend(root, source.Filters, objects...)
}

// lend lets a new repository use the source's objects where they are, and adds to its settings and rules.
func (s Source) lend(gitDir *os.Root, settings string, objects ...string) error {
	var alternates, shallow string
	if s.GitDir != "" {
		objects = append([]string{filepath.Join(s.GitDir, "objects")}, objects...)
		text, _ := fsx.ReadSmall(filepath.Join(s.GitDir, "shallow"), maxOutput) // most repositories have none
		for _, id := range slices.DeleteFunc(splitLines(string(text)), isNoID) {
			shallow += id + "\n"
		}
	}
	for _, dir := range objects {
		if strings.ContainsAny(dir, "\n\r") { // git-lfs reads this file too, and not every quoted line
			dir = undo.QuoteForGit(dir)
		}
		alternates += dir + "\n"
	}
	config, err := gitDir.ReadFile("config")
	if err == nil && shallow != "" {
		err = gitDir.WriteFile("shallow", []byte(shallow), 0o666)
	}
	for _, name := range infoFiles {
		if text := s.Info[name]; text != nil {
			err = errors.Join(err, gitDir.MkdirAll("info", 0o777), gitDir.WriteFile(name, text, 0o666))
		}
	}
	return errors.Join(err,
		gitDir.WriteFile("config", append(config, settings...), 0o666),
		gitDir.WriteFile("objects/info/alternates", []byte(alternates), 0o666))
}

func isID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

func isNoID(text string) bool { return !isID(text) }

func splitLines(text string) []string { return splitAt(text, '\n') }

func splitAt(text string, separator rune) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == separator })
}

// limitedBuffer takes all that is written, and keeps the start.
type limitedBuffer struct {
	text       bytes.Buffer
	limit      int
	overflowed bool
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	kept := data[:min(len(data), b.limit-b.text.Len())]
	b.text.Write(kept)
	b.overflowed = b.overflowed || len(kept) < len(data)
	return len(data), nil
}
