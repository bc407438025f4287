package process

import (
	"context"
	"sync"
)

var (
	exiting, exit = context.WithCancel(context.Background())
	pending       sync.WaitGroup
)

// AtExit registers a clean-up that must run even if the program ends without waiting for its owner, as it
// does when an interrupt finds the owner busy. The owner calls done, once, when it has cleaned up.
func AtExit(clean func()) (done func()) {
	pending.Add(1)
	stop := context.AfterFunc(exiting, clean)
	return func() {
		stop()
		pending.Done()
	}
}

// CleanUp starts every clean-up, and waits until their owners are done.
func CleanUp() {
	exit()
	pending.Wait()
}
