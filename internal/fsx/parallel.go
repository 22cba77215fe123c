package fsx

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// InParallel calls do for each number below count, with as many workers as suit work on files.
func InParallel(count int, do func(i int)) {
	workers := 2 * min(runtime.GOMAXPROCS(0), 8) // They mostly wait on the disk.
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(count, workers) {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	group.Wait()
}
