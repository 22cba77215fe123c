package preset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"svc/internal/fsx"
	"svc/internal/hint"
	"svc/internal/job"
	"svc/internal/run/outside"
	"svc/internal/secret"
)

// secretLoader reads the secrets of one run.
type secretLoader struct {
	plan    *job.Plan
	files   *outside.Job
	stored  secret.Store
	pending map[string]job.Secret
	loaded  []secret.Secret
}

// LoadSecrets reads the job's secrets into the plan's environment, and checks its logins.
func LoadSecrets(
	ctx context.Context, j *job.Job, plan *job.Plan, files *outside.Job, stored secret.Store,
) ([]secret.Secret, error) {
	l := secretLoader{plan: plan, files: files, stored: stored, pending: maps.Clone(plan.Secrets)}
	// A login's optional secrets come last, and only until one is found: given two, an agent may bill the wrong one.
	for _, name := range slices.Sorted(maps.Keys(plan.Secrets)) {
		hasIt := func(login job.Login) bool { return slices.Contains(login.Secrets, name) }
		if plan.Secrets[name].Optional && slices.ContainsFunc(plan.Logins, hasIt) {
			continue
		}
		if err := l.load(ctx, name); err != nil {
			return nil, err
		}
	}
	for _, login := range plan.Logins {
		if err := l.logIn(ctx, j, login); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(plan.Instead)) {
		if err := l.loadInstead(ctx, name); err != nil {
			return nil, err
		}
	}
	return l.loaded, nil
}

// loadInstead passes on a secret that a login has left unused, in variables that the login's program does not read.
func (l *secretLoader) loadInstead(ctx context.Context, name string) error {
	if _, isUnused := l.pending[name]; !isUnused {
		return nil
	}
	if err := l.load(ctx, name); err != nil {
		return err
	}
	defer delete(l.plan.Env, name)
	for variable, template := range l.plan.Instead[name] {
		text, isComplete, err := fillIn(template, l.plan.Env, l.plan.Dir)
		if err != nil {
			return fmt.Errorf("cannot put the secret %s into $%s: %w", name, variable, err)
		} else if isComplete {
			setDefaults(l.plan, map[string]string{variable: text})
		}
	}
	return nil
}

// hasOwnLogin reports whether the job has been logged in. A file with a stand-in, as svc attach writes, only refers to
// a stored secret.
func (l *secretLoader) hasOwnLogin(login job.Login) bool {
	return slices.ContainsFunc(login.Files, func(path string) bool {
		text, _, err := l.files.Read(path)
		return err == nil && !secret.HoldsPlaceholder(string(text))
	})
}

func (l *secretLoader) logIn(ctx context.Context, j *job.Job, login job.Login) error {
	// Some of the variables are switches, such as CLAUDE_CODE_USE_BEDROCK.
	isSet := func(name string) bool { return !slices.Contains([]string{"", "0", "false"}, l.plan.Env[name]) }
	hasOwn := l.hasOwnLogin(login)
	for _, name := range login.Secrets {
		if hasOwn || slices.ContainsFunc(login.Secrets, isSet) {
			break
		}
		if err := l.load(ctx, name); err != nil {
			return err
		}
	}
	makesLogin := j.Exec && len(login.Files) > 0 && slices.Contains(l.plan.Argv, "login")
	if makesLogin || slices.ContainsFunc(login.Secrets, isSet) || slices.ContainsFunc(login.Files, fsx.Exists) {
		return nil
	}
	return WithLoginHelp(fmt.Errorf("the preset %s has no login", login.Preset), j, login)
}

// WithLoginHelp attaches the preset's advice on logging in.
func WithLoginHelp(err error, j *job.Job, login job.Login) error {
	return hint.With(err, "%s", strings.ReplaceAll(login.Help, "$SVC_JOB", job.DisplayName(j.Name)))
}

// load reads a secret, unless it has been tried before.
func (l *secretLoader) load(ctx context.Context, name string) error {
	source, isPending := l.pending[name]
	if !isPending {
		return nil
	}
	delete(l.pending, name)
	var s secret.Secret
	value, err := l.read(ctx, source)
	if err == nil {
		s, err = secret.New(name, value, source.Hosts)
	}
	if err == nil {
		s, err = s.InURL(source.URLPrefix)
	}
	if source.Optional && errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot load the secret %s: %w", name, err)
	}
	s.Headers = source.Headers
	l.plan.Env[name], l.loaded = s.ForJob(), append(l.loaded, s)
	return nil
}

func (l *secretLoader) read(ctx context.Context, source job.Secret) (string, error) {
	switch {
	case source.File != "":
		return l.readFile(source)
	case len(source.Command) > 0:
		return secret.FromCommand(ctx, source.Command, l.files.Command)
	}
	return l.stored.Get(source.Stored)
}

func (l *secretLoader) readFile(source job.Secret) (string, error) {
	file, err := l.files.Open(source.File)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if len(source.Hosts) > 0 && l.files.MayRead(file) {
		err := fmt.Errorf("the job could read %s itself", source.File)
		return "", hint.With(err, "list that file under deny, or use: svc secret set")
	}
	return secret.ReadValue(file)
}
