package work

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"svc/internal/fsx"
	"svc/internal/hint"
)

// config is all of git's settings for a repository, in the order in which git reads them.
type config []configLine

type configLine struct {
	key, value string
	file       string
	isOwn      bool // to the repository, as opposed to the user or the system
}

func (g git) readConfig() (c config, err error) {
	text, err := g.text("", "config", "--list", "--show-scope", "--show-origin", "--null")
	for fields := splitAt(text, 0); len(fields) >= 3; fields = fields[3:] {
		key, value, hasValue := strings.Cut(fields[2], "\n")
		if !hasValue {
			value = "true"
		}
		isOwn := fields[0] == "local" || fields[0] == "worktree"
		c = append(c, configLine{key, value, strings.TrimPrefix(fields[1], "file:"), isOwn})
	}
	return c, err
}

// inForce returns the last value of each key that starts with prefix.
func (c config) inForce(prefix string) map[string]string {
	values := map[string]string{}
	for _, line := range c {
		if strings.HasPrefix(line.key, prefix) {
			values[line.key] = line.value
		}
	}
	return values
}

// spell returns inForce as a config file. Each key is there once, or `git config KEY VALUE` would refuse to change it.
func (c config) spell(prefix string) (text string) {
	values := c.inForce(prefix)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text += configEntry(key, values[key])
	}
	return text
}

// ownSettings returns a repository's identity, remotes and submodules, as a config file. top is its work tree.
func (c config) ownSettings(top string) (text string) {
	// The identity may come from any file. With includeIf, the clone's own path would select another.
	text = c.spell("user.") + c.spell("author.") + c.spell("committer.")
	for _, line := range c {
		section, _, _ := strings.Cut(line.key, ".")
		isWanted := slices.Contains([]string{"remote", "branch", "submodule", "lfs"}, section)
		if !line.isOwn || !isWanted || line.key == "lfs.storage" {
			continue
		}
		if isRemoteURL(line.key) {
			line.value = anchorURL(line.value, top)
		}
		text += configEntry(line.key, line.value)
	}
	return text
}

// checkIncludes fails if the fence hides a file that the repository includes, which git would pass over in silence.
func (g git) checkIncludes(c config) error {
	for _, line := range c {
		section, _, _ := strings.Cut(line.key, ".")
		if !line.isOwn || (section != "include" && section != "includeif") || !strings.HasSuffix(line.key, ".path") {
			continue
		}
		path, err := g.expandPath(line.value, filepath.Dir(line.file))
		if err == nil {
			_, err = readInFence(g.fence, path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// expandPath reads the value of a setting that names a file. A relative path starts at dir.
func (g git) expandPath(value, dir string) (string, error) {
	path, err := g.setting("svc.path="+value).text("", "config", "--type=path", "svc.path")
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return path, err
}

// readInFence returns a file of the user's, or nil if there is none. A job gets nothing that its rules close to it.
func readInFence(fence Fence, path string) ([]byte, error) {
	if resolved, _, _ := fsx.RealPath(path); !fsx.Exists(resolved) {
		return nil, nil
	}
	out := &limitedBuffer{limit: maxOutput}
	err := fence.Run(Command{Argv: []string{"cat", path}, Stdout: out})
	if gitRefused(err) || out.overflowed {
		return nil, hint.With(fmt.Errorf("its git settings need %s, which the job cannot read", path),
			"add that file to read, under [fence]")
	}
	return out.text.Bytes(), err
}

func isRemoteURL(key string) bool {
	return strings.HasPrefix(key, "remote.") && (strings.HasSuffix(key, ".url") || strings.HasSuffix(key, ".pushurl"))
}

// anchorURL makes a remote's relative path absolute, since the clone lies elsewhere. Any other text may be an address,
// or short for one by url.BASE.insteadOf.
func anchorURL(url, top string) string {
	if url == ".." || strings.HasPrefix(url, "../") || strings.HasPrefix(url, "./") {
		return filepath.Join(top, url)
	}
	return url
}

// configEntry spells one setting as git's config files do.
func configEntry(key, value string) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	section, name, _ := strings.Cut(key, ".")
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		section, name = section+` "`+quote(name[:dot])+`"`, name[dot+1:]
	}
	return "[" + section + "]\n\t" + name + ` = "` + quote(value) + "\"\n"
}
