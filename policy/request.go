package policy

import "time"

// The systems that svc runs on, named as runtime.GOOS names them.
const (
	Linux  = "linux"
	Darwin = "darwin"
)

// MaxPaths is the most paths that a job's own [fence] may list.
const MaxPaths = 200

// Fence holds the [fence] keys. In a Layer, paths are expanded and absolute; Readonly and Deny may be globs.
type Fence struct {
	Write, Read, Readonly, Deny []string
	Archive                     []string
	Unprotect                   []string
	Hosts, ReadHosts            []string
	Listen                      []int
	Inspect, DirectNetwork      bool
	Ask                         time.Duration
	Sockets                     []string
	MacOS                       []string
}

// PathCount returns how many entries count towards MaxPaths.
func (f Fence) PathCount() int {
	return len(f.Write) + len(f.Archive) + len(f.Read) + len(f.Readonly) + len(f.Deny) + len(f.Sockets)
}

// HostCount returns how many entries count towards MaxHosts.
func (f Fence) HostCount() int { return len(f.Hosts) + len(f.ReadHosts) }

// Layer is one source of rules. The order of layers never matters.
type Layer struct {
	Origin Origin
	Fence
}

// Request is everything that Resolve turns into a Policy.
type Request struct {
	OS     string // Linux or Darwin; either can be resolved on both
	Home   string
	Dir    string // the working directory
	Clone  string // if set, the job works here and Dir is only read
	Layers []Layer

	NoNamespaces bool // Linux: the fence has to do without them, so no folder can be private

	Path    []string // the folders on the job's PATH
	Program string   // the command's first word, as found outside the fence
	Inputs  []string // more that svc lets the job read: $SVC_AFTER_DIR
	// Logins returns the files that stay closed inside what svc opens by itself. It is given the toolchains that PATH
	// or the program open as a whole. It may be nil.
	Logins func(toolchains []string) []string

	Archives []string // the archives that any job has used, resolved
	Places   []Place  // the other jobs' dirs and PATH folders; needed only if a layer has an archive

	State    string // $SVC_STATE
	Temp     string // this run's temporary folder; see TempInside
	SSHAgent string // the socket that "ssh-agent" stands for

	Config  string   // the one of Own that holds job files and presets, any of which may be a symlink
	Secrets string   // the folder of stored secrets, of which the same goes
	Own     []string // svc's settings, state and stored secrets
	Data    string   // holds every job's own folders
	// Answers reports whether a path can be resolved with no privacy prompt or dead disk in the way. It may be nil.
	Answers func(path string) bool
	// Planted reports whether any job could have made the symlink at a resolved path. It may be nil.
	Planted  func(link string) bool
	Binaries []string // svc itself, in each spelling by which it is started
}
