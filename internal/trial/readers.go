package trial

import "context"

// Readers is the evidence on the dependent objects and listed queries.
type Readers struct{}

func (t *trial) tryReaders(context.Context) error { return nil }
