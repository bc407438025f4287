package sandbox

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"time"
)

// Measuring takes longer the more files there are, so it is given at most a fiftieth of the time.
const (
	diskInterval = 500 * time.Millisecond
	diskPatience = 50
)

// LimitDisk stops the server once its files hold more than so many bytes. Every statement then
// fails with ErrDiskFull. An Interactive sandbox holds what its user puts there, and takes no limit.
func (s *Sandbox) LimitDisk(limit int64) {
	if s.interactive {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	var watcher sync.WaitGroup
	s.onClose(func() error { cancel(); watcher.Wait(); return nil })
	watcher.Go(func() {
		for wait := diskInterval; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			began := time.Now()
			if s.files.size(ctx) > limit {
				s.guard.fail(fmt.Errorf("%w: the limit is %d MiB", ErrDiskFull, limit>>20))
				s.guard.server.kill()
				return
			}
			wait = min(max(diskInterval, diskPatience*time.Since(began)), 10*diskInterval)
		}
	})
}

func (root localFiles) size(ctx context.Context) (total int64) {
	// Files come and go meanwhile, so one that cannot be read counts for nothing.
	_ = filepath.WalkDir(string(root), func(_ string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return ctx.Err()
	})
	return total
}
