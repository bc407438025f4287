package trial

import "context"

// OtherNode is the evidence on a cluster's other node.
type OtherNode struct{}

func (t *trial) tryOtherNode(context.Context) error { return nil }
