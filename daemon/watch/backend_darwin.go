package watch

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// newBackend does without fsnotify, whose kqueue opens every file of a watched folder.
func newBackend(emit func(Change)) (backend, error) {
	api, err := loadCoreServices()
	if err != nil {
		return nil, fmt.Errorf("cannot load FSEvents: %w", err)
	}
	return (&fsEvents{start: api.startStream, spell: spellAsVolume}).serve(emit), nil
}

// coreServices is the C functions that a stream takes.
type coreServices struct {
	newString func(allocator uintptr, text string, encoding uint32) uintptr
	newArray  func(allocator uintptr, values *uintptr, count int, callbacks uintptr) uintptr
	release   func(object uintptr)
	newQueue  func(label string, attributes uintptr) uintptr
	onQueue   func(queue, context, function uintptr)

	create                           func(allocator, callback, context, paths uintptr, since uint64, latency float64, flags uint32) uintptr
	setQueue                         func(stream, queue uintptr)
	start                            func(stream uintptr) bool
	flush, stop, invalidate, dispose func(stream uintptr)

	// purego never frees a callback, so all streams share these.
	retaining, queue, callback, nothing uintptr
	receivers                           sync.Map // by stream
}

var loadCoreServices = sync.OnceValues(func() (*coreServices, error) {
	// Symbols are also found in the libraries that this one loads: CoreFoundation and libSystem.
	lib, err := purego.Dlopen("/System/Library/Frameworks/CoreServices.framework/CoreServices", purego.RTLD_LAZY|purego.RTLD_GLOBAL)
	if err != nil {
		return nil, err
	}
	c := &coreServices{}
	for name, function := range map[string]any{
		"CFStringCreateWithCString": &c.newString, "CFArrayCreate": &c.newArray, "CFRelease": &c.release,
		"dispatch_queue_create": &c.newQueue, "dispatch_sync_f": &c.onQueue,
		"FSEventStreamCreate": &c.create, "FSEventStreamSetDispatchQueue": &c.setQueue, "FSEventStreamStart": &c.start,
		"FSEventStreamFlushSync": &c.flush, "FSEventStreamStop": &c.stop, "FSEventStreamInvalidate": &c.invalidate, "FSEventStreamRelease": &c.dispose,
	} {
		address, err := purego.Dlsym(lib, name)
		if err != nil {
			return nil, err
		}
		purego.RegisterFunc(function, address)
	}
	c.queue, c.callback, c.nothing = c.newQueue("svc.watch", 0), purego.NewCallback(c.receive), purego.NewCallback(func(uintptr) {})
	c.retaining, err = purego.Dlsym(lib, "kCFTypeArrayCallBacks")
	return c, err
})

func (c *coreServices) receive(ref, _, count uintptr, paths, flags unsafe.Pointer, _ uintptr) {
	if deliver, ok := c.receivers.Load(ref); ok {
		for i, path := range unsafe.Slice((**byte)(paths), count) {
			deliver.(func(string, uint32))(unix.BytePtrToString(path), unsafe.Slice((*uint32)(flags), count)[i])
		}
	}
}

func (c *coreServices) startStream(dir string, deliver func(path string, flags uint32)) (stream, error) {
	const utf8, sinceNow, latency, noDefer, fileEvents = 0x08000100, 1<<64 - 1, 0.01, 0x2, 0x10
	path := c.newString(0, dir, utf8)
	if path == 0 {
		return nil, unix.EILSEQ
	}
	defer c.release(path)
	paths := c.newArray(0, &path, 1, c.retaining)
	defer c.release(paths)
	ref := c.create(0, c.callback, 0, paths, sinceNow, latency, noDefer|fileEvents)
	if ref == 0 {
		return nil, errors.New("FSEvents made no stream")
	}
	c.receivers.Store(ref, deliver)
	c.setQueue(ref, c.queue)
	s := eventStream{c, ref}
	if !c.start(ref) {
		s.discard()
		return nil, errors.New("FSEvents did not start: too many programs are watching, or svc is itself in a sandbox")
	}
	return s, nil
}

type eventStream struct {
	api *coreServices
	ref uintptr
}

func (s eventStream) flush() {
	s.api.flush(s.ref)
	s.api.onQueue(s.api.queue, 0, s.api.nothing)
}

func (s eventStream) stop() {
	s.api.stop(s.ref)
	s.discard()
}

func (s eventStream) discard() {
	s.api.invalidate(s.ref)
	s.api.onQueue(s.api.queue, 0, s.api.nothing) // a callback may be under way
	s.api.receivers.Delete(s.ref)
	s.api.dispose(s.ref)
}

// spellAsVolume returns a folder's path in the letter case and Unicode form in which FSEvents reports it.
func spellAsVolume(dir string) string {
	fd, err := unix.Open(dir, unix.O_EVTONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return dir
	}
	defer func() { _ = unix.Close(fd) }()
	var path [unix.PathMax]byte
	if _, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), unix.F_GETPATH, uintptr(unsafe.Pointer(&path))); errno != 0 {
		return dir
	}
	return unix.ByteSliceToString(path[:])
}
