package check

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"chgate/internal/engine/deploy"
	"chgate/sandbox"
)

// sparesAfter says how long a server has worked when each of its spares starts. The smallest checks are over before
// the first would be ready. Two keep the engines of one version within 2 GB.
var sparesAfter = []time.Duration{100 * time.Millisecond, 800 * time.Millisecond}

// A check says how far it is once it has taken slowAfter, and then at each interval.
const slowAfter, slowInterval = 10 * time.Second, 5 * time.Second

// engines counts the servers of this process, so that spares take only the cores that are left.
var engines atomic.Int32

// attend reads ahead for a server, gives it spares and reports on it if its work takes long, until stop is called.
func attend(ctx context.Context, host *deploy.Host, with sandbox.Options, opts Options) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var attendants sync.WaitGroup
	engines.Add(1)
	attendants.Go(func() {
		began := time.Now()
		for wait := slowAfter; sleep(ctx, wait); wait = slowInterval {
			opts.progress(fmt.Sprintf("%s: after %.0f s, %s", host.Requested, time.Since(began).Seconds(), host.HowFar()))
		}
	})
	if host.Imitation != nil {
		attendants.Go(func() { host.Imitation.ReadAhead(ctx) })
	}
	// Containers and ZooKeeper take too long to start.
	if host.Kind == sandbox.Embedded && !with.ObjectStore {
		with.Kind, with.Progress = host.Kind, nil
		for _, wait := range sparesAfter {
			attendants.Go(func() {
				if sleep(ctx, wait) {
					runSpare(ctx, host, with)
				}
			})
		}
	}
	return func() {
		cancel()
		attendants.Wait()
		engines.Add(-1)
	}
}

// runSpare lets one more engine take a server's jobs until ctx ends, if there is a core for it.
// The server does the work alone if the spare does not start.
func runSpare(ctx context.Context, host *deploy.Host, with sandbox.Options) {
	defer engines.Add(-1)
	if int(engines.Add(1)) > runtime.GOMAXPROCS(0) {
		return
	}
	sb, err := sandbox.Start(ctx, with)
	if err != nil {
		return
	}
	defer sb.Close()
	if spare, err := deploy.Open(ctx, sb); err == nil {
		spare.Assist(ctx, host)
	}
}

// sleep is false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
