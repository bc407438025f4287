package trial

import "context"

// Reruns is the evidence on running an interrupted migration again.
type Reruns struct{}

func (t *trial) tryReruns(context.Context) error { return nil }
