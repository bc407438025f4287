package probe

import (
	"context"

	"chgate/sandbox"
)

// Insert parses messages as the queue would, and inserts their rows into the Null table that holds its name.
func Insert(ctx context.Context, sb *sandbox.Sandbox, q Queue, messages [][]byte) error {
	return newCodec(sb, q).insert(ctx, messages)
}
