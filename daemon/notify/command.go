package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"svc/daemon/event"
	"svc/hint"
)

// toCommand runs the user's program outside the fence, in "/", so that nothing in a job's folder can steer it.
func (r Route) toCommand(ctx context.Context, e event.Event) error {
	program, path, err := r.vetCommand()
	if err != nil {
		return err
	}
	text, err := json.Marshal(e)
	if err != nil {
		return err
	}
	var complaint firstBytes
	cmd := exec.CommandContext(ctx, program, r.Command[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = "/", bytes.NewReader(append(text, '\n')), &complaint
	cmd.Env = append(os.Environ(), "PATH="+path)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()) {
		return fmt.Errorf("%s: %s", program, strings.TrimSpace(err.Error()+" "+string(complaint)))
	}
	return nil
}

// vetCommand finds the command's program, and refuses it if a job could rewrite it or the script it is given.
// The PATH it returns leaves out the folders in which a job could plant a program for the command to call.
func (r Route) vetCommand() (program, path string, err error) {
	if program, err = r.lookPath(); err != nil {
		return "", "", err
	}
	code := append(scripts(r.Command), program)
	dirs := slices.DeleteFunc(filepath.SplitList(r.Path), func(dir string) bool { return !filepath.IsAbs(dir) })
	var refusals map[string]error
	if r.Vet != nil {
		refusals = r.Vet(slices.Concat(code, dirs))
	}
	for _, file := range code {
		if refusals[file] != nil {
			return "", "", refusals[file]
		}
	}
	return program, strings.Join(slices.DeleteFunc(dirs, func(dir string) bool { return refusals[dir] != nil }), ":"), nil
}

func (r Route) lookPath() (string, error) {
	name := r.Command[0]
	if filepath.IsAbs(name) {
		return name, nil
	}
	for _, dir := range filepath.SplitList(r.Path) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return program, nil
		}
	}
	return "", hint.With(fmt.Errorf("%s is not on the PATH", name), "give its whole path in [notify]")
}

// scripts returns the words of a command that are code: executable files, also inside a line for a shell, and what
// follows an interpreter. Other paths are data, such as a log to append to.
func scripts(argv []string) (files []string) {
	home, _ := os.UserHomeDir()
	line := strings.NewReplacer("~/", home+"/", "$HOME/", home+"/").Replace(strings.Join(argv[1:], " "))
	inLine := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n;|&()'\"`", r) })
	for _, words := range [][]string{argv[1:], inLine} {
		before := argv[0]
		for _, word := range words {
			if strings.HasPrefix(word, "-") {
				continue
			}
			path := filepath.Join("/", word)
			info, err := os.Stat(path)
			isFile := err == nil && info.Mode().IsRegular()
			if isFile && info.Mode()&0o111 != 0 || isInterpreter(before) && (isFile || filepath.IsAbs(word)) {
				files = append(files, path)
			}
			before = word
		}
	}
	return files
}

func isInterpreter(program string) bool {
	switch strings.TrimRight(filepath.Base(program), "0123456789.") {
	case "source", "sh", "bash", "dash", "zsh", "ksh", "fish", "python", "node", "deno", "bun", "ruby", "perl", "php", "lua", "osascript", "awk":
		return true
	}
	return program == "."
}

// firstBytes keeps the start of a program's complaint.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), 300-len(*b))]...)
	return len(p), nil
}
