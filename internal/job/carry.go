package job

import (
	"maps"
	"slices"

	"svc/internal/job/carry"
	"svc/policy"
)

// Carry says which settings of a tool's a job gets, from files that it may not read because they can hold tokens.
type Carry struct {
	From   []string // a later file wins
	Format carry.Format
	Keys   []string // globs
	// Replaces lists, by variable, the texts that presets put there and that give way to the user's key of that name.
	// A tool reads its variables before its file.
	Replaces map[string][]string
	// System lists the machine's own files. The tool reads them itself, unless a login closes one.
	System []string
	// InPlace lets the job read a file that holds no secret. Git's format and Files imply it.
	InPlace bool
	// PrefixFile is the tool's file in a prefix, which is the folder above a bin folder. Prefixes are globs of those
	// that svc opens by itself. With PrefixWins, that file comes before the user's.
	PrefixFile string
	Prefixes   []string
	PrefixWins bool
	// With Files, From is a folder and so is the copy. Files are globs of its settings, and Links its other names.
	Files, Links []string
	Env          map[string]string // set if there is a copy

	Origin policy.Origin
	Closed []string // the files that a run has found a secret in
}

func carryKeys(c *Carry) table {
	formats := []string{string(carry.Lines), string(carry.INI), string(carry.Git), string(carry.TOML)}
	globs := listOf(checkedText(checkRelativeGlob))
	return table{
		newKey("from", paths(), &c.From, "The user's files. A later one wins."),
		newKey("system", paths(), &c.System,
			"The system's files. One with a login is closed, and its keys join the copy."),
		newKey("format", choice[carry.Format](formats...), &c.Format,
			"Their syntax. toml needs files.").byDefault(carry.Lines),
		newKey("keys", listOf(anyText()), &c.Keys,
			"Globs of the keys that are no secret. One that starts with ! excludes. git keeps all the others."),
		newKey("in_place", boolean(), &c.InPlace, "Let the job read the files themselves if they hold no secret."),
		newKey("prefix_file", checkedText(checkRelativeGlob), &c.PrefixFile,
			"The settings file of a toolchain or environment, from the folder above its bin folder."),
		newKey("prefixes", paths(), &c.Prefixes,
			"Globs of such folders. Where the file holds a login, it is closed and its keys join the copy."),
		newKey("prefix_wins", boolean(), &c.PrefixWins, "That file's settings come before the user's."),
		newKey("files", globs, &c.Files, "Globs of the settings files, if from is a folder. The copy is one too."),
		newKey("links", globs, &c.Links, "Other names in that folder, which the job may read."),
		newKey("env", mapOf(checkVariable, anyText()), &c.Env, "Variables to set if there is a copy."),
		newKey("replaces", mapOf(checkVariable, listOf(checkedText(checkFilled))),
			&c.Replaces,
			"For each variable, the texts in it that give way to the user's key of that name."),
	}
}

// addCarried adds a preset's [carry] tables. A variable that the job itself sets gives way to nothing.
func (p *Plan) addCarried(x *expander, from *preset, later []source) {
	for variable, c := range from.carry {
		c.From, c.Replaces = x.paths(c.From, "carry", variable, "from"), maps.Clone(c.Replaces)
		c.System = x.paths(c.System, "carry", variable, "system")
		c.Prefixes = x.paths(c.Prefixes, "carry", variable, "prefixes")
		c.Env, c.Origin = x.variables(c.Env), from.origin
		maps.DeleteFunc(c.Replaces, func(name string, _ []string) bool {
			return slices.ContainsFunc(later, func(s source) bool { return s.preset == nil && s.sets(name) })
		})
		p.Carried = overlay(p.Carried, map[string]Carry{variable: c})
	}
}
