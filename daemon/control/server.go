package control

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"svc/daemon/disk"
	"svc/daemon/store"
	"svc/hint"
)

// stalledAfter is how long a caller may leave a run's output unread. After that the run goes on without it.
const stalledAfter = 30 * time.Second

// Serve answers on the state folder's socket until stop is called.
// The caller holds the daemon's lock, so a socket that is already there is a dead one.
func Serve(stateDir string, service Service) (stop func(), err error) {
	l, err := listen(stateDir, os.Geteuid())
	if err != nil {
		return nil, disk.Explain(fmt.Errorf("cannot open the control socket: %w", err))
	}
	server := &http.Server{Handler: routes(service), ReadHeaderTimeout: stalledAfter}
	go func() { _ = server.Serve(l) }()
	return func() {
		_ = os.Remove(SocketPath(stateDir))
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
		_ = server.Close()
	}, nil
}

func routes(s Service) http.Handler {
	mux := http.NewServeMux()
	route(mux, "info", func(ctx context.Context, _ Order, _ Observer) (Info, error) { return s.Info(ctx) })
	route(mux, "hold", func(ctx context.Context, _ Order, _ Observer) (Info, error) { return s.Hold(ctx) })
	route[store.Run](mux, "run", s.Run)
	route(mux, "stop", func(ctx context.Context, o Order, _ Observer) (Stopped, error) { return s.Stop(ctx, o.Job) })
	route(mux, "refresh", func(ctx context.Context, o Order, _ Observer) (bool, error) { return true, s.Refresh(ctx, o.Job) })
	return mux
}

func route[T any](mux *http.ServeMux, name string, serve func(context.Context, Order, Observer) (T, error)) {
	mux.HandleFunc("POST /v1/"+name, func(w http.ResponseWriter, r *http.Request) {
		var order Order
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(&order); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		out := &reply[T]{w: w}
		result, err := serve(r.Context(), order, Observer{
			Stdout:  &stream{func(p []byte) { out.send(frame[T]{Stdout: p}, false) }},
			Stderr:  &stream{func(p []byte) { out.send(frame[T]{Stderr: p}, false) }},
			Waiting: func(reason string) { out.send(frame[T]{Waiting: reason}, false) },
			Started: func(id string) { out.send(frame[T]{Started: id}, false) },
		})
		if err != nil {
			out.send(frame[T]{Error: err.Error(), Hint: hint.Of(err)}, true)
		} else {
			out.send(frame[T]{Result: &result}, true)
		}
	})
}

// reply sends frames until the last one or a failure, and swallows the rest: a run may outlast its caller.
type reply[T any] struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

func (r *reply[T]) send(f frame[T], last bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.w == nil {
		return
	}
	controller := http.NewResponseController(r.w)
	_ = controller.SetWriteDeadline(time.Now().Add(stalledAfter))
	if json.NewEncoder(r.w).Encode(f) != nil || controller.Flush() != nil || last {
		r.w = nil
	}
}

type stream struct{ send func([]byte) }

func (s *stream) Write(p []byte) (int, error) {
	s.send(p)
	return len(p), nil
}
