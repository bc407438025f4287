package trial

import "context"

// Rollback is the evidence on the way back.
type Rollback struct{}

func (t *trial) tryRollback(context.Context) error { return nil }
