package policy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"svc/internal/fsx"
)

// HardLinked refuses a change to a file that has another name which the job may not write.
var HardLinked = Verdict{Access: Read, Key: "hard link", Subject: "to a file that the job may not write"}

// UncheckedWrite refuses a write in place to a file that IsCheckedInGit, since git might read it before the check.
var UncheckedWrite = Verdict{
	Access: Read, Key: KeyProtected, Subject: GitOther + ": this file is saved by renaming",
	Origin: Origin{Kind: FromSvc},
}

// Inspector gives the verdicts that depend on the disk as it is now, and adds what it learns to a policy.
// The gate, `svc explain` and svc's own writes for a job all ask it. Only IsCurrent may be called concurrently.
type Inspector struct {
	*Repositories
	// Saw, if set, is given the listing of each folder when the write grants are scanned.
	Saw func(dir string, entries []fsx.Listed)

	policy  *Policy
	disk    disk
	scanned bool
}

// Inspect returns an inspector that leaves p as it is.
func (p *Policy) Inspect() *Inspector {
	own := *p
	own.Rules, own.Links, own.Aliases = slices.Clone(p.Rules), slices.Clone(p.Links), slices.Clone(p.Aliases)
	own.InnerWorkTrees, own.SubmoduleTrees = slices.Clone(p.InnerWorkTrees), slices.Clone(p.SubmoduleTrees)
	return NewInspector(&own, "")
}

// NewInspector returns an inspector that changes p. root is a path to the machine's root, or "" outside a fence.
func NewInspector(p *Policy, root string) *Inspector {
	d := disk{fsx.Resolver{Root: root}}
	return &Inspector{Repositories: newRepositories(p, d), policy: p, disk: d, scanned: p.OS != Linux}
}

// IsCurrent reports whether the policy knows all that bears on a change at a resolved path in a write grant.
// checked is a folder that the caller has just found current, or "": it and those above are not looked at again.
func (in *Inspector) IsCurrent(path, checked string) bool {
	return (in.scanned || isIndexOfWorkTree(path)) && !in.isGone(path) && len(in.unseenAbove(path, checked)) == 0
}

// Update makes the policy current for a change at path. The first call lists every folder of the write grants.
func (in *Inspector) Update(path string) {
	if !in.scanned && !isIndexOfWorkTree(path) {
		s := in.policy.newScan(in.disk, depthInFull)
		s.saw = in.Saw
		s.everything()
		in.policy.applyScan(s)
		in.scanned = true
	}
	in.scanAbove(path)
}

// isIndexOfWorkTree spots the one change that is no reason to scan: even `git status` saves the index.
func isIndexOfWorkTree(path string) bool {
	return strings.HasSuffix(strings.TrimSuffix(path, ".lock"), "/.git/index")
}

// DecideEntry is the policy's DecideEntry, once it is current.
func (in *Inspector) DecideEntry(path string, kind fs.FileMode) Verdict {
	if in.policy.decideByRules(path).IsGrant() {
		in.Update(path)
	}
	return in.policy.DecideEntry(path, kind)
}

// DecideFileWrite gives the fence's verdict on making a regular file at a resolved path, or on changing what is there.
func (in *Inspector) DecideFileWrite(path string) Verdict {
	if in.DecideEntry(path, 0).IsGrant() && in.policy.IsCheckedInGit(path) {
		return UncheckedWrite
	}
	info, err := os.Lstat(in.disk.Root + path)
	if err != nil {
		v := in.DecideEntry(path, 0)
		if v.IsGrant() {
			if refusal := in.Admit(path, 0, in.checkAsFound); refusal != nil {
				return *refusal
			}
		}
		return v
	}
	v := in.DecideEntry(path, info.Mode().Type())
	links := int(info.Sys().(*syscall.Stat_t).Nlink)
	if v.IsGrant() && !info.IsDir() && links > 1 && in.countWritableNames(info) < links {
		return HardLinked
	}
	return v
}

// checkAsFound judges the config of a new repository. Outside a fence there is no job that could hold it open.
func (in *Inspector) checkAsFound(entry string) error {
	if in.disk.Lstat(entry).Mode.IsDir() {
		return nil
	}
	text, err := in.disk.read(entry)
	if err != nil {
		return err
	}
	return in.CheckConfig(entry, nil, text, true)
}

func (in *Inspector) countWritableNames(file fs.FileInfo) (count int) {
	for _, root := range in.policy.WriteRoots() {
		// A folder that cannot be listed hides names, which can only lead to a refusal.
		_ = filepath.WalkDir(in.disk.Root+root, func(found string, e fs.DirEntry, err error) error {
			if err != nil || e.IsDir() {
				return nil
			}
			info, err := e.Info()
			if err != nil || !os.SameFile(info, file) {
				return nil
			}
			path := found[len(in.disk.Root):]
			if in.DecideEntry(path, e.Type()).Access == Write && !in.policy.IsCheckedInGit(path) {
				count++
			}
			return nil
		})
	}
	return count
}
