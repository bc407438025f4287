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
	enough := errors.New("enough")
	_, err := lint.Check(ctx, lint.Options{
		Dir: "../testdata/example", Base: "base", Head: "head", Sandbox: sandbox.Embedded, ClickHouse: []string{"26.3"},
		Progress: func(stage string) {
			if strings.Contains(stage, "applying") {
				cancel(enough)
			}
		},
	})
	// The failed query has one of the two. Had its error been turned into text, Check would add that one a second time.
	for _, reason := range []error{context.Canceled, enough} {
		if !errors.Is(err, reason) || strings.Count(err.Error(), reason.Error()) != 1 {
			t.Errorf("want %q once in the chain, got %v", reason, err)
		}
	}
}
