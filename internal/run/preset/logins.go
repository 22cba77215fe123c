package preset

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"svc/internal/denial"
	"svc/internal/fsx"
	"svc/internal/job/carry"
	"svc/policy"
)

// Some logins lie inside folders that svc opens by itself, such as an npmrc in nvm's. A closed file inside a grant
// sends each of the job's reads through the gate, so a grant in home is replaced by grants of all else in its folder.
// The system's folders and those that PATH opens have to stay listable, so there the policy closes the file.

// find returns what absolute globs match.
func (t *Tools) find(globs []string) (paths []string) {
	for _, glob := range globs {
		root := "/"
		if fsx.Within(glob, t.home) {
			root = t.home // whose own name is no pattern
		}
		paths = append(paths, matchesIn(root, strings.TrimPrefix(glob[len(root):], "/"))...)
	}
	return paths
}

// noteLogins notes the files that hold a login, and returns them.
func (t *Tools) noteLogins(paths []string) (files []string) {
	for _, path := range paths {
		if mayHoldLogin(path) {
			files, t.logins = append(files, path), append(t.logins, fsx.Real(path))
		}
	}
	return files
}

// Logins serves as policy.Request.Logins.
func (t *Tools) Logins(toolchains []string) []string {
	for _, prefix := range toolchains {
		for _, tool := range t.all {
			for _, glob := range tool.ToolchainLogins {
				t.noteLogins(filesIn(prefix, glob))
			}
		}
		t.closeToolchainSettings(prefix)
	}
	return t.logins
}

func mayHoldLogin(path string) bool {
	text, err := fsx.ReadSmall(path, maxSettings)
	return isUnchecked(path, err) || carry.HoldsLogin(string(text))
}

// isUnchecked reports whether svc has failed to read a file that the job could, such as a very large one.
func isUnchecked(path string, readErr error) bool {
	if readErr == nil || errors.Is(readErr, fs.ErrNotExist) || errors.Is(readErr, fs.ErrPermission) {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// closeLogins takes the files that hold logins out of the read grants of the built-in presets, and of the layers from
// firstAdded on, which are the tools'. What the user has granted stays whole.
func (t *Tools) closeLogins(firstAdded int) {
	for _, tool := range t.all {
		for _, path := range t.find(tool.Closed) {
			t.logins = append(t.logins, fsx.Real(path))
		}
		t.noteLogins(t.find(tool.ClosedIfLogin))
	}
	if len(t.logins) == 0 {
		return
	}
	home := fsx.Real(t.home)
	for i, layer := range t.plan.Layers {
		if i < firstAdded && layer.Origin.Kind != policy.FromBuiltInPreset {
			continue
		}
		var read []string
		for _, grant := range layer.Read {
			// The policy keeps home closed inside a grant that leads above it. Granting the entries would open it.
			if root := fsx.Real(grant); !fsx.Within(grant, t.home) || fsx.Within(home, root) {
				read = append(read, grant)
			} else {
				read = append(read, t.grantsAround(grant, root, nil)...)
			}
		}
		t.plan.Layers[i].Read = read
	}
}

// grantsAround returns grants for all of path but the logins. root is the resolved grant that they replace, and above
// has the resolved folders on the way from there.
func (t *Tools) grantsAround(path, root string, above []string) (grants []string) {
	target := fsx.Real(path)
	// A grant of root would not have opened what its symlinks lead to elsewhere.
	if !fsx.Within(target, root) || fsx.WithinAny(target, t.logins) || slices.Contains(above, target) {
		return nil
	}
	if t.loginIn(target) == "" {
		return []string{path}
	}
	t.unlisted = append(t.unlisted, target)
	entries, _ := os.ReadDir(target) // what cannot be listed stays closed
	for _, e := range entries {
		grants = append(grants, t.grantsAround(fsx.Join(path, e.Name()), root, append(above, target))...)
	}
	return grants
}

// loginIn returns a closed file at or below a resolved path, or "".
func (t *Tools) loginIn(path string) string {
	for _, login := range t.logins {
		if fsx.Within(login, path) {
			return login
		}
	}
	return ""
}

// loginAdvice explains the denial of a closed file or of a folder around it. The plain grant would open the login.
func (t *Tools) loginAdvice(d denial.Denial) string {
	if d.Op != denial.Read || (!slices.Contains(t.logins, d.Path) && !slices.Contains(t.unlisted, d.Path)) {
		return ""
	}
	if !slices.ContainsFunc(t.unlisted, func(folder string) bool { return fsx.Within(d.Path, folder) }) {
		return fmt.Sprintf("%s may hold a login, so a job cannot read it: move the login elsewhere, "+
			"or name that file under read if the job is to have it", d.Path)
	}
	return fmt.Sprintf("%s may hold a login, so a job cannot read it or list the folders above it: "+
		"move the login elsewhere, or add that file to deny if you grant such a folder", t.loginIn(d.Path))
}
