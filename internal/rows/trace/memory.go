package trace

import (
	"sync"

	"chgate/internal/rows/compare"
)

// Gains are the rows that tables gained just before some readings.
type Gains map[Label]compare.Snapshot

// Memory keeps gains for the later runs of one check. A key spells out all that they depend on.
// It is safe for runs side by side, and a nil Memory keeps nothing.
type Memory struct {
	mu    sync.Mutex
	gains map[string]Gains
}

// Recall gives what was kept under a key, or nil.
func (m *Memory) Recall(key string) Gains {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.gains[key]
}

// Keep stores gains, which nobody may change afterwards.
func (m *Memory) Keep(key string, gains Gains) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gains == nil {
		m.gains = map[string]Gains{}
	}
	m.gains[key] = gains
}
