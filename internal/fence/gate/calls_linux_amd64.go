package gate

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// largeFileFlag is the kernel's O_LARGEFILE, which package unix gives as 0.
const largeFileFlag = 0x8000

// addLegacyCalls covers the entry points that are older than the *at family.
func addLegacyCalls(t callTable) {
	const creat = unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC
	t.exclusive(unix.SYS_CREAT, func(g *Gate, c *call) error {
		return g.opener.open(c, c.path(0, 0), creat, c.args[1])
	})
	t.shared(unix.SYS_MKDIR, func(g *Gate, c *call) error { return g.maker.mkdir(c, c.path(0, 0), c.args[1]) })
	t.exclusive(unix.SYS_MKNOD, func(g *Gate, c *call) error { return g.maker.mknod(c, c.path(0, 0), c.args[1]) })
	t.exclusive(unix.SYS_SYMLINK, func(g *Gate, c *call) error { return g.maker.symlink(c, c.args[0], c.path(1, 0)) })
	t.exclusive(unix.SYS_LINK, func(g *Gate, c *call) error { return g.maker.link(c, c.path(0, 0), c.path(1, 0), 0) })
	t.exclusive(unix.SYS_UNLINK, func(g *Gate, c *call) error { return g.remover.remove(c, c.path(0, 0), 0) })
	t.exclusive(unix.SYS_RMDIR, func(g *Gate, c *call) error {
		return g.remover.remove(c, c.path(0, 0), unix.AT_REMOVEDIR)
	})
	t.exclusive(unix.SYS_RENAME, func(g *Gate, c *call) error {
		return g.renamer.rename(c, c.path(0, 0), c.path(1, 0), 0)
	})
	t.shared(unix.SYS_CHMOD, func(g *Gate, c *call) error { return g.metadata.chmod(c, c.path(0, 0), c.args[1]) })
	t.exclusive(unix.SYS_CHOWN, func(g *Gate, c *call) error {
		return g.metadata.chown(c, c.path(0, 0), c.int(1), c.int(2))
	})
	t.exclusive(unix.SYS_LCHOWN, func(g *Gate, c *call) error {
		return g.metadata.chown(c, c.path(0, noFollow), c.int(1), c.int(2))
	})
	t.exclusive(unix.SYS_UTIME, func(g *Gate, c *call) error {
		return g.metadata.setTimes(c, c.path(0, 0), c.args[1], inSeconds)
	})
	t.exclusive(unix.SYS_UTIMES, func(g *Gate, c *call) error {
		return g.metadata.setTimes(c, c.path(0, 0), c.args[1], inMicroseconds)
	})
	t.exclusive(unix.SYS_FUTIMESAT, func(g *Gate, c *call) error {
		return g.metadata.setTimes(c, c.at(0, 0), c.args[2], inMicroseconds)
	})
	t.sharedIf(unix.SYS_OPEN, whenWriting, 1, func(g *Gate, c *call) error {
		return g.opener.open(c, c.path(0, 0), c.int(1), c.args[2])
	})
	t.sharedIf(unix.SYS_ACCESS, whenTestingRead, 1, func(g *Gate, c *call) error {
		return g.opener.access(c, c.path(0, 0), c.int(1))
	})
	for _, number := range []int{unix.SYS_STAT, unix.SYS_LSTAT} {
		t.sharedIf(number, whenTracing, 0, func(g *Gate, c *call) error { return g.opener.lookFor(c, c.path(0, 0)) })
	}
}

// legacyOpens are the calls besides openat that open the path in their first argument.
var legacyOpens = []int{unix.SYS_OPEN, unix.SYS_CREAT}

// These are the other old calls that a lookout has to see, by how many of their first arguments are paths.
var (
	legacyOnePath = []int{
		unix.SYS_READLINK, unix.SYS_MKDIR, unix.SYS_MKNOD, unix.SYS_RMDIR, unix.SYS_UNLINK, unix.SYS_CHMOD,
		unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_UTIME, unix.SYS_UTIMES,
	}
	legacyTwoPaths = []int{unix.SYS_RENAME, unix.SYS_LINK, unix.SYS_SYMLINK}
)
