// Package prooftest answers probes as a Mac would, going by the profile.
package prooftest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"svc/daemon/proof"
	"svc/policy"
	"svc/policy/seatbelt"
	"svc/policy/seatbelt/sbpltest"
)

// TryUnder refuses the probes that the profile would, and passes the others on to try.
func TryUnder(profile *seatbelt.Profile, probes []proof.Probe, try func([]proof.Probe) ([]proof.Result, error)) ([]proof.Result, error) {
	sandbox, err := sbpltest.Compile(profile.Args())
	if err != nil {
		return nil, err
	}
	results := make([]proof.Result, len(probes))
	for i, probe := range probes {
		if slices.ContainsFunc(attemptsOf(probe), func(a sbpltest.Attempt) bool { return !sandbox.Allows(a) }) {
			results[i].Errno = syscall.EPERM
			continue
		}
		result, err := try([]proof.Probe{probe})
		if err != nil {
			return nil, err
		}
		results[i] = result[0]
	}
	return results, nil
}

// attemptsOf returns what Seatbelt is asked in the course of a probe.
func attemptsOf(p proof.Probe) (attempts []sbpltest.Attempt) {
	switch p.Op {
	case proof.Descriptors:
		return []sbpltest.Attempt{{Op: "file-read-data", Path: "/dev/fd"}}
	case proof.Dial:
		return []sbpltest.Attempt{{Op: "network-outbound", Proto: "tcp", Addr: strings.Replace(p.Target, "127.0.0.1", "localhost", 1)}}
	case proof.Signal:
		return []sbpltest.Attempt{{Op: "signal"}}
	case proof.Inspect:
		return []sbpltest.Attempt{{Op: "process-info-pidinfo"}}
	case proof.LookUp:
		return []sbpltest.Attempt{{Op: "mach-lookup", Name: p.Target}}
	}
	path, links, _ := policy.RealPath(p.Target)
	for _, link := range links {
		attempts = append(attempts, sbpltest.Attempt{Op: "file-read-metadata", Path: link.Path, Vnode: "SYMLINK"})
	}
	last := sbpltest.Attempt{Path: path, Vnode: "REGULAR-FILE", Op: map[proof.Op]string{
		proof.Write: "file-write-data", proof.MayWrite: "file-write-data", proof.Create: "file-write-create", proof.Read: "file-read-data",
		proof.Identify: "file-read-metadata", proof.DialUnix: "network-outbound", proof.Link: "file-link", proof.Clone: "file-read-data",
		proof.Move: "file-write-unlink",
	}[p.Op]}
	if info, err := os.Stat(path); err == nil && info.IsDir() && p.Op == proof.Write {
		last.Op, last.Path = "file-write-create", filepath.Join(path, ".svc-probe")
	} else if err == nil && info.IsDir() {
		last.Vnode = "DIRECTORY"
	}
	return append(attempts, last)
}
