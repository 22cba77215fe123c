package seatbelt

import (
	"crypto/rand"
	"strings"
)

// Tag names one run's profile: in the system log, and to the sweep that looks for its processes.
type Tag string

const tagPrefix = "svc."

// NewTag returns a tag that no other profile has.
func NewTag() Tag { return Tag(tagPrefix + strings.ToLower(rand.Text())) }

// Valid reports whether the tag is plain enough to stand unquoted in a profile, a predicate and a file name.
func (t Tag) Valid() bool {
	id, ok := strings.CutPrefix(string(t), tagPrefix)
	return ok && id != "" && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

// Allowed is a Mach service, offered by nobody, that this profile alone among deny-by-default ones may look up.
func (t Tag) Allowed() string { return string(t) + ".in" }

// Denied is a Mach service that only a process under no such profile may look up.
func (t Tag) Denied() string { return string(t) + ".out" }
