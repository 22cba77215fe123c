package run

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"svc/hint"
)

// Outside readies a command of [secrets] or [notify], which svc runs with no fence. It refuses one that a job could
// rewrite or steer. Any job counts, not only the one that the command is for.
func (h *Host) Outside(ctx context.Context, argv []string) (*exec.Cmd, error) {
	return h.outside(ctx, argv, h.rewriter)
}

// Outside also counts this run's own fence, which the flags of svc exec can widen.
func (a *attempt) Outside(ctx context.Context, argv []string) (*exec.Cmd, error) {
	return a.outside(ctx, argv, func(path string) string {
		if a.policy.CouldRewrite(path) {
			return "this job"
		}
		return a.rewriter(path)
	})
}

func (h *Host) outside(ctx context.Context, argv []string, rewriter func(path string) string) (*exec.Cmd, error) {
	var safe, writable []string
	for _, dir := range filepath.SplitList(h.Settings.JobPath()) {
		switch {
		case !filepath.IsAbs(dir):
		case rewriter(dir) == "":
			safe = append(safe, dir)
		default:
			writable = append(writable, dir)
		}
	}
	// The safe folders come first, or a job could silence its alerts by planting a program of the same name.
	program, err := findOutside(argv[0], slices.Concat(safe, writable))
	if err != nil {
		return nil, err
	}
	// A file of data counts too: it may be a script or settings, or become a symlink to one of the user's files.
	for _, path := range append([]string{program}, pathsIn(argv[1:], h.Dirs.Home)...) {
		if who := rewriter(path); who != "" {
			return nil, hint.With(fmt.Errorf("the command runs outside the fence, and %s could change %s", who, path),
				"move that out of every job's dir and write paths")
		}
	}
	cmd := exec.CommandContext(ctx, program, argv[1:]...)
	cmd.Dir, cmd.Env = "/", append(os.Environ(), "PATH="+strings.Join(safe, ":"))
	return cmd, nil
}

func findOutside(name string, dirs []string) (string, error) {
	if filepath.IsAbs(name) {
		dirs = []string{"/"}
	}
	for _, dir := range dirs {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return program, nil
		}
	}
	return "", hint.With(fmt.Errorf("cannot find the program %s", name), "give the full path of an executable file")
}

// pathsIn returns the paths that arguments may mean to a program that starts in "/", also inside a line for a shell.
func pathsIn(args []string, home string) (paths []string) {
	expand := strings.NewReplacer("~/", home+"/", "$HOME/", home+"/", `$HOME"/`, home+"/", "${HOME}/", home+"/").Replace
	line := expand(strings.Join(args, " "))
	split := func(separators string) []string {
		return strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(separators, r) })
	}
	const quotes = "\"'" // between which a path can have spaces
	for _, word := range slices.Concat(args, split(quotes), split(quotes+"` \t\n=@;<>|&()")) {
		if strings.Contains(word, "/") {
			paths = append(paths, "/"+strings.TrimPrefix(word, "/"))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// checkNotify finds out by day that an alert would not be sent at night.
func (a *attempt) checkNotify(ctx context.Context) error {
	if argv := a.plan.Notify.Command; len(argv) > 0 {
		if _, err := a.Outside(ctx, argv); err != nil {
			return fmt.Errorf("cannot notify by command: %w", err)
		}
	}
	return nil
}
