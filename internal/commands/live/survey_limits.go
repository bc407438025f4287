package live

import (
	"context"
	"fmt"
	"strings"
)

// surveyMemory bounds the memory of each of a survey's queries, on each node.
const surveyMemory = 1 << 30

// querySettings are items of a SETTINGS clause, each as name = value.
type querySettings []string

func (s querySettings) clause() string {
	if len(s) == 0 {
		return ""
	}
	return " SETTINGS " + strings.Join(s, ", ")
}

// wholeAnswers make a query fail where it would otherwise give part of its answer.
var wholeAnswers = querySettings{
	"timeout_overflow_mode = 'throw'", "read_overflow_mode = 'throw'", "group_by_overflow_mode = 'throw'",
	"result_overflow_mode = 'throw'", "skip_unavailable_shards = 0",
}

// findLimits keeps those of the survey's settings that the user may send. A read-only user may change none,
// and a constraint refuses single ones. The limit of the user's profile then holds instead.
func (n *nodes) findLimits(ctx context.Context) error {
	bounds := querySettings{
		fmt.Sprintf("max_execution_time = %d", max(int(n.timeout.Seconds()), 1)),
		fmt.Sprintf("max_memory_usage = %d", surveyMemory),
		"max_threads = 2",
	}
	for i, setting := range append(bounds, wholeAnswers...) {
		got, err := n.run(ctx, "SELECT ['']"+querySettings{setting}.clause())
		switch {
		case err != nil:
			return err
		case got.refused == nil:
			n.limits = append(n.limits, setting)
		case i >= len(bounds):
			// The server refuses only a setting that changes something, so the profile has the other value.
			n.mayCutShort = true
			n.lacks(fmt.Sprintf("This user may not set %s, so figures may be too low.", setting))
		}
	}
	return nil
}
