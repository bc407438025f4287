package deploy

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func idleHost() *Host { return &Host{crew: &crew{offers: make(chan func(*Host))}} }

func TestAServerAloneTakesJobsInTheirOrder(t *testing.T) {
	var order []int
	note := func(n int) Job {
		return func(context.Context, *Host) error { order = append(order, n); return nil }
	}
	nested := func(ctx context.Context, h *Host) error { return h.SideBySide(ctx, note(2), note(3)) }
	host := idleHost()
	if err := host.SideBySide(t.Context(), note(1), nested, note(4)); err != nil || !slices.Equal(order, []int{1, 2, 3, 4}) {
		t.Errorf("ran %v: %v", order, err)
	}
	host.Reach(6, 9)
	if got, want := host.HowFar(), "at statement 7 of 9, with 5 of 5 parts of the rehearsal done"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAServerThatWaitsHelpsItsSpare(t *testing.T) {
	first, spare := idleHost(), idleHost()
	go spare.Assist(t.Context(), first)
	// together gives two jobs that end only once both have begun, each on a server of its own.
	together := func(then Job) []Job {
		meet := make(chan *Host)
		return []Job{
			func(ctx context.Context, h *Host) error { meet <- h; return then(ctx, h) },
			func(ctx context.Context, h *Host) error {
				if <-meet == h {
					return errors.New("one server has two jobs")
				}
				return then(ctx, h)
			},
		}
	}
	failure := errors.New("the spare's part failed")
	err := first.SideBySide(t.Context(), together(func(ctx context.Context, h *Host) error {
		if h == first {
			return nil
		}
		return h.SideBySide(ctx, together(func(context.Context, *Host) error { return failure })...)
	})...)
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
