package plan

import (
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/imitate"
)

// viewOnDetachedTable is the first version that can create a view on a detached table.
const viewOnDetachedTable imitate.Version = 2409

// dropInsteadOfDetaching changes how queues are held on a version where a Null table must hold the name.
func (p *planner) dropInsteadOfDetaching() {
	if p.oldest == 0 || p.oldest >= viewOnDetachedTable {
		return
	}
	for name, how := range p.queues {
		if queue := p.base.Get(name); how == detached && queue != nil && !queue.Detached && keepsPosition(queue.Stream) {
			p.queues[name] = dropped
		}
	}
}

// leaveUnknownSteps leaves to a person each step that the oldest version could not run.
// What the object's own declaration needs is no fault of the plan, and is a finding already.
func (p *planner) leaveUnknownSteps() {
	for i, s := range p.steps {
		o, lacking := p.head.Get(s.Object), p.oldest.Lacks(s.Stmt)
		if lacking != nil && o != nil && p.oldest.Lacks(ddl.Parse(o.SQL(), "")) == nil {
			p.steps[i] = step.Manual(s.Object, lacking.Message+" Where the server has it, run: "+s.Stmt.SQL)
		}
	}
}
