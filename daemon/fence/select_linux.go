package fence

// Main runs this process as a run's pid 1 if it is one, and otherwise returns at once.
func Main() { serveAsInit() }

// Build raises a fence. An error names the missing layer and its fix.
func Build(spec Spec) (Fence, error) { return buildNamespaced(spec) }
