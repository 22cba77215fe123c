// Package packaging holds what the release packages add to the binary.
package packaging

import (
	_ "embed"
	"strings"
)

//go:embed apparmor
var apparmor string

// AppArmorProfile returns the packages' profile, for an svc binary at another path.
func AppArmorProfile(program string) string {
	var path strings.Builder
	for _, r := range program {
		// AppArmor reads the path as a pattern.
		if strings.ContainsRune(`\"*?[]{}^`, r) {
			path.WriteByte('\\')
		}
		path.WriteRune(r)
	}
	return strings.Replace(apparmor, "/usr/bin/svc", path.String(), 1)
}
