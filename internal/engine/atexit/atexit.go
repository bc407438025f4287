// Package atexit holds the clean-ups that must run even if the program ends without waiting
// for the code that owns them, as it does when an interrupt finds that code busy.
package atexit

import (
	"context"
	"sync"
)

var (
	exiting, exit = context.WithCancel(context.Background())
	pending       sync.WaitGroup
)

// Add has Run call clean. The owner calls done, once, when it has cleaned up, whoever asked for it.
func Add(clean func()) (done func()) {
	pending.Add(1)
	stop := context.AfterFunc(exiting, clean)
	return func() {
		stop()
		pending.Done()
	}
}

// Run starts every clean-up, and waits until their owners are done.
func Run() {
	exit()
	pending.Wait()
}
