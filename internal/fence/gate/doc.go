// Package gate carries out or refuses a Linux job's changes to files, and its connections.
//
// A seccomp filter suspends each such call and hands it to a thread of the run's helper. That thread copies the
// arguments, resolves the path, asks the policy, and performs the call itself on the very path that it judged.
// So neither another thread that rewrites the arguments nor a swapped symlink can change what was allowed.
// A call is handed back to the kernel only where Landlock or the mounts would stop whatever it might have become.
//
// To audit it, read in this order:
//
//   - calls, filter, unavailable: which calls are trapped, and which the filter refuses by itself
//   - pool: the workers, the retry queue and every lock
//   - listener, caller, umask, resolve, descriptor: how a call's arguments are copied and resolved
//   - judge, hardlinks, survey, folders, ancestors: how the policy is asked, and kept up to date with the disk
//   - open, openat2, read, make, remove, rename, metadata, socket, socketpair, network: the handlers
//   - git, drafts, autostash, grants: the special cases for repositories, and for the write grants themselves
//   - machine, processes, loopback, nogetfd: what stands in for namespaces where those cannot be had
//   - lookout: the same queue, put to use for the commands that run outside the fence
package gate
