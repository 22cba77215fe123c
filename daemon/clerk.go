package daemon

import (
	"sync"
	"time"
)

// clerk does the loop's synced writes, in order and in the background.
// A task replaces a waiting one of the same key, so a slow disk cannot make the backlog grow without end.
type clerk struct {
	mu    sync.Mutex
	order []string
	tasks map[string]func()
	idle  chan struct{} // closed when the work is done; nil while there is none
}

func (c *clerk) add(key string, task func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle == nil {
		c.idle, c.tasks = make(chan struct{}), map[string]func(){}
		go c.work()
	}
	if c.tasks[key] == nil {
		c.order = append(c.order, key)
	}
	c.tasks[key] = task
}

func (c *clerk) work() {
	for task := c.take(); task != nil; task = c.take() {
		task()
	}
}

func (c *clerk) take() func() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.order) == 0 {
		close(c.idle)
		c.order, c.tasks, c.idle = nil, nil, nil
		return nil
	}
	key := c.order[0]
	task := c.tasks[key]
	c.order = c.order[1:]
	delete(c.tasks, key)
	return task
}

func (c *clerk) wait(patience time.Duration) {
	c.mu.Lock()
	idle := c.idle
	c.mu.Unlock()
	if idle != nil {
		await(idle, patience)
	}
}
