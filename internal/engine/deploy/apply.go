package deploy

import (
	"context"

	"chgate/internal/project/source"
	"chgate/internal/sql/refusal"
)

// Tolerance says whether a refused statement may be tried again with the strict checks off.
type Tolerance func(Fault) bool

// Deployed is the tolerance for a schema that is in production already.
func Deployed(Fault) bool { return true }

// Apply runs statements, and returns those that the server refuses. Migrations run in
// their order. Declared statements may come in any, so they are tried until none more applies.
func (d *Deployment) Apply(ctx context.Context, statements []source.Statement, tolerate Tolerance) ([]Fault, error) {
	var faults []Fault
	for all := len(statements); len(statements) > 0; {
		d.Server.Reach(all-len(statements), all)
		// A migration is a group of its own.
		n := 1
		for n < len(statements) && !statements[0].Migration && !statements[n].Migration {
			n++
		}
		found, err := d.applyInAnyOrder(ctx, statements[:n], tolerate)
		if err != nil {
			return nil, err
		}
		faults, statements = append(faults, found...), statements[n:]
	}
	return faults, nil
}

func (d *Deployment) applyInAnyOrder(ctx context.Context, statements []source.Statement, tolerate Tolerance) ([]Fault, error) {
	var faults, pending []Fault
	for _, s := range statements {
		fault, err := d.try(ctx, s, tolerate, false)
		if err != nil {
			return nil, err
		}
		if fault != nil && fault.Tolerated {
			faults = append(faults, *fault)
		} else if fault != nil {
			pending = append(pending, *fault)
		}
	}
	// The strict checks go off only when nothing else helps.
	for relax := false; len(pending) > 0; {
		var still []Fault
		for _, old := range pending {
			fault := &old
			// No other statement can cure a syntax error.
			if old.Code != refusal.Syntax || relax {
				var err error
				if fault, err = d.try(ctx, old.Statement, tolerate, relax); err != nil {
					return nil, err
				}
			}
			switch {
			case fault == nil:
			case fault.Tolerated:
				faults = append(faults, *fault)
			default:
				still = append(still, *fault)
			}
		}
		progress := len(still) < len(pending)
		if pending = still; !progress && relax {
			break
		}
		relax = !progress
	}
	return append(faults, pending...), nil
}

func (d *Deployment) try(ctx context.Context, s source.Statement, tolerate Tolerance, relax bool) (*Fault, error) {
	err := d.Exec(ctx, s, Strict)
	verdict, refused := refusal.Of(err)
	if !refused {
		return nil, err
	}
	fault := NewFault(s, verdict)
	fault.Lacks = d.lackedOutside(fault.Step.Stmt, s.Database, verdict)
	mayRunLeniently := verdict.Machine || relax && verdict.Code != refusal.Syntax && tolerate(fault)
	if !mayRunLeniently {
		return &fault, nil
	}
	err = d.Exec(ctx, s, Lenient)
	if other, refused := refusal.Of(err); refused && verdict.Machine {
		fault = NewFault(s, other)
	}
	fault.Tolerated = err == nil
	return &fault, refusal.Ignore(err)
}
