package policy

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"svc/internal/fsx"
)

const maxToolLinks = 500

// addImplied lets the job read what it was not asked to name: presets' paths, PATH, its program, git's settings.
func (r *resolver) addImplied() {
	for _, l := range r.req.Layers {
		if l.Origin.IsPreset() {
			for _, path := range l.Read {
				if rule, added := r.imply(path, l.Origin, true); added {
					r.implyXcode(rule.Path, l.Origin)
				}
			}
		}
	}
	r.implyMacExtras()
	r.implyWorktrees()
	for _, path := range r.req.Inputs {
		r.imply(path, Origin{Kind: FromAfter}, true)
	}
	for _, dir := range r.req.Path {
		if rule, added := r.imply(dir, Origin{Kind: FromPATH}, true); added {
			r.implyToolchain(rule.Path)
			r.implyLinkedTools(rule.Path)
			r.implyPackages(rule.Path, Origin{Kind: FromPATH})
		}
	}
	r.implyProgram(r.req.Program, Origin{Kind: FromCommand})
}

// closeLogins closes the logins that only svc's own grants have opened. What the user has granted stays whole.
func (r *resolver) closeLogins() error {
	if r.req.Logins == nil {
		return nil
	}
	ownGrants := []OriginKind{FromBuiltInPreset, FromPATH, FromCommand}
	for _, path := range r.req.Logins(r.toolchains) {
		g, err := r.locate(path, Rule{Key: KeyCredential, Implied: true})
		if v := r.decideByRules(g.Path); v.Key != KeyRead || !slices.Contains(ownGrants, v.Origin.Kind) {
			continue
		}
		if err != nil {
			return err
		}
		r.Rules = append(r.Rules, g.Rule)
	}
	return nil
}

// imply adds a read rule where it takes nothing away, overrules nobody, and cannot have been steered by the job.
// A named path may lie inside a credential's folder; one that was only found through a link may not.
func (r *resolver) imply(path string, origin Origin, named bool) (Rule, bool) {
	g, err := r.locate(path, Rule{Access: Read, Key: KeyRead, Origin: origin, Implied: true})
	if err != nil || (!g.Exists && !named) || r.plantedLink(g.links) != "" {
		return g.Rule, false
	}
	if !g.Exists {
		r.noteMissing(g.Path)
		return g.Rule, false
	}
	if r.isOwn(g.Path) || g.Path == slashTmp.Path || g.Path == varTmp.Path {
		return g.Rule, false
	}
	if fsx.Within(r.Home, g.Path) && (g.Path == r.Home || origin.Kind != FromBuiltInPreset) {
		return g.Rule, false
	}
	r.noteLinks(g.links, Link{})
	v := r.decideByRules(g.Path)
	if v.Key != KeyUngranted && (v.Key != KeyCredential || !named) {
		return g.Rule, false
	}
	if origin.Kind != FromPATH {
		r.Rules = slices.DeleteFunc(r.Rules, func(rule Rule) bool {
			return rule.Key == KeyCredential && rule.Path == g.Path
		})
	}
	r.Rules = append(r.Rules, g.Rule)
	return g.Rule, true
}

func (r *resolver) implyProgram(path string, origin Origin) {
	if at, err := r.disk.Resolve(path); err != nil || !at.Mode.IsRegular() {
		return
	}
	if rule, added := r.imply(path, origin, false); added {
		r.implyToolchain(filepath.Dir(rule.Path))
		r.implyPackages(rule.Path, origin)
	}
}

// implyPackages opens the node_modules that holds a program or a .bin folder, since its dependencies lie beside it.
func (r *resolver) implyPackages(path string, origin Origin) {
	if before, _, found := strings.Cut(path, "/node_modules/"); found {
		r.imply(before+"/node_modules", origin, false)
	}
}

// implyToolchain opens what the programs of a bin folder need beside it.
// Only an evident toolchain is opened whole, since a project's bin folder may be on PATH too.
func (r *resolver) implyToolchain(bin string) {
	prefix := filepath.Dir(bin)
	if filepath.Base(bin) != "bin" || fsx.Within(r.Home, prefix) {
		return
	}
	for _, marker := range []string{"pyvenv.cfg", "conda-meta", "pkg/tool", "lib/jvm.cfg", "codex-package.json"} {
		if r.disk.Lstat(fsx.Join(prefix, marker)).Exists {
			if rule, added := r.imply(prefix, Origin{Kind: FromPATH}, false); added {
				r.toolchains = append(r.toolchains, rule.Path)
			}
			return
		}
	}
	for _, name := range []string{"lib", "lib64", "libexec", "include"} {
		r.imply(fsx.Join(prefix, name), Origin{Kind: FromPATH}, false)
	}
}

// implyLinkedTools opens the programs that a PATH folder links to: a dangling link would let the shell run another.
func (r *resolver) implyLinkedTools(dir string) {
	entries, _ := listFolder(dir, maxToolLinks) // what is not found stays closed
	for _, e := range entries {
		if e.Type()&fs.ModeSymlink == 0 {
			continue
		}
		if at, err := r.disk.Resolve(fsx.Join(dir, e.Name())); err == nil && at.Mode&0o111 != 0 {
			r.implyProgram(fsx.Join(dir, e.Name()), Origin{Kind: FromPATH})
		}
	}
}
