package trace

import (
	"crypto/sha256"
	"sync"

	"chgate/internal/rows/compare"
)

// Key is a digest of some batches, and of all that decides what they store.
type Key [sha256.Size]byte

// Memory keeps the rows that tables gained from batches, for the later runs of one check.
// It is safe for runs side by side, and a nil Memory keeps nothing.
type Memory struct {
	mu    sync.Mutex
	gains map[Key]compare.Snapshot
}

// Recall gives what was kept under a key.
func (m *Memory) Recall(key Key) (gains compare.Snapshot, isKnown bool) {
	if m == nil {
		return nil, false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	gains, isKnown = m.gains[key]
	return gains, isKnown
}

// Keep stores gains, which nobody may change afterwards.
func (m *Memory) Keep(key Key, gains compare.Snapshot) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gains == nil {
		m.gains = map[Key]compare.Snapshot{}
	}
	m.gains[key] = gains
}
