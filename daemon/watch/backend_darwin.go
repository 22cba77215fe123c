package watch

func newBackend(emit func(Change)) (backend, error) { return newNotifier(emit) }
