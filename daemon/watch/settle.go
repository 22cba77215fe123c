package watch

import (
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// perhaps starts an Op that FSEvents suggests. It reports late, even from before a watch began, and merges all
// that happened to a path, so only the disk can tell.
const perhaps Op = "perhaps-"

// settle turns such a change into what happened since a watch began, if anything did. It is left to the watch
// that cares, since a look into some folders of a Mac raises a privacy prompt.
func settle(c Change, since time.Time) (_ Change, happened bool) {
	op, unsettled := strings.CutPrefix(string(c.Op), string(perhaps))
	if !unsettled {
		return c, true
	}
	c.Op = Op(op)
	var stat unix.Stat_t
	for path := c.Path; unix.Lstat(path, &stat) != nil && path != "/"; path = filepath.Dir(path) {
		c.Op = Remove // and the folder that is left knows when
	}
	if stat.Ctim.Nsec == 0 {
		since = since.Truncate(time.Second) // as HFS+ does
	}
	return c, !time.Unix(stat.Ctim.Unix()).Before(since)
}
