package fsx

import "io/fs"

// Listed is what a folder's listing says of one entry.
type Listed struct {
	Name string
	Type fs.FileMode // ModeDir, ModeSymlink, or 0 for any other kind
	// Inode is 0 on a Mac. Some file systems list another number than stat gives.
	Inode uint64
}
