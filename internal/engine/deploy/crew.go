package deploy

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Job is work for one server. It starts with a Deploy, or needs nothing of what the server holds.
type Job func(context.Context, *Host) error

// crew is what a server shares with its spares.
type crew struct {
	// offers hands a job to a server that has nothing else to do.
	offers    chan func(*Host)
	explained explained

	jobs, jobsDone        atomic.Int32
	statement, statements atomic.Int32
}

// SideBySide runs jobs that do not depend on each other. This server takes them in their order, and a spare takes the
// next whenever it is free. Afterwards the server may hold anything.
func (s *Host) SideBySide(ctx context.Context, jobs ...Job) error {
	s.jobs.Add(int32(len(jobs)))
	own, allDone := make(chan func(*Host)), make(chan struct{})
	group, ctx := errgroup.WithContext(ctx)
	var left atomic.Int32
	left.Store(int32(len(jobs)))
	go func() {
		defer close(own)
		for _, job := range jobs {
			result := make(chan error, 1)
			group.Go(func() error { return <-result })
			run := func(server *Host) {
				result <- job(ctx, server)
				if s.jobsDone.Add(1); left.Add(-1) == 0 {
					close(allDone)
				}
			}
			select {
			case own <- run:
			case s.offers <- run:
			}
		}
	}()
	for run := range own {
		run(s)
	}
	// The job that a spare still has may be made of jobs too.
	for left.Load() > 0 {
		select {
		case run := <-s.offers:
			run(s)
		case <-allDone:
		}
	}
	return group.Wait()
}

// Assist makes a newly opened server a spare of another of the same version, until ctx ends.
func (s *Host) Assist(ctx context.Context, first *Host) {
	s.crew, s.Target.Alterable = first.crew, first.Target.Alterable
	for {
		select {
		case run := <-s.offers:
			run(s)
		case <-ctx.Done():
			return
		}
	}
}

// Reach notes that the statement with this index is about to run.
func (s *Host) Reach(index, of int) {
	s.statement.Store(int32(index + 1))
	s.statements.Store(int32(of))
}

// HowFar says what the server and its spares have got to.
func (s *Host) HowFar() string {
	text := fmt.Sprintf("at statement %d of %d", s.statement.Load(), s.statements.Load())
	if jobs := s.jobs.Load(); jobs > 0 {
		text += fmt.Sprintf(", with %d of %d parts of the rehearsal done", s.jobsDone.Load(), jobs)
	}
	return text
}
