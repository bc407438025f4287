package lint_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"chgate/lint"
	"chgate/sandbox"
)

func TestAnErrorKeepsItsChain(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	_, err := lint.Check(ctx, lint.Options{
		Dir: "../testdata/example", Base: "base", Head: "head", Sandbox: sandbox.Embedded, ClickHouse: []string{"26.3"},
		Progress: func(stage string) {
			if strings.Contains(stage, "applying") {
				cancel(errors.New("enough"))
			}
		},
	})
	// Check adds the cause by itself. That the context was canceled is known only from the failed query's own error.
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
