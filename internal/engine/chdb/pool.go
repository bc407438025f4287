package chdb

import (
	"slices"
	"sync"
)

// maxIdle bounds the sessions that wait for another request.
const maxIdle = 64

// pool keeps sessions for the requests that ask for the same database and settings. Opening one costs more than most queries.
type pool struct {
	mu   sync.Mutex
	idle []idleSession // oldest first
}

type idleSession struct {
	Session
	setup []string
}

// take gives a session in which these USE and SET statements have run, or nil.
func (p *pool) take(setup []string) Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, idle := range slices.Backward(p.idle) {
		if slices.Equal(idle.setup, setup) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return idle.Session
		}
	}
	return nil
}

func (p *pool) put(s Session, setup []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle = append(p.idle, idleSession{s, setup}); len(p.idle) > maxIdle {
		p.idle[0].Close()
		p.idle = p.idle[1:]
	}
}
