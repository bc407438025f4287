package deploy

import (
	"context"
	"slices"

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
	for len(statements) > 0 {
		n := len(statements)
		isOtherKind := func(s source.Statement) bool { return s.Migration != statements[0].Migration }
		if i := slices.IndexFunc(statements, isOtherKind); i >= 0 {
			n = i
		}
		apply := d.applyInAnyOrder
		if statements[0].Migration {
			apply = d.applyInOrder
		}
		found, err := apply(ctx, statements[:n], tolerate)
		if err != nil {
			return nil, err
		}
		faults, statements = append(faults, found...), statements[n:]
	}
	return faults, nil
}

func (d *Deployment) applyInOrder(ctx context.Context, statements []source.Statement, tolerate Tolerance) ([]Fault, error) {
	var faults []Fault
	err := d.InOrder(ctx, statements, func(i int) (goOn bool, err error) {
		d.Server.Reach(i, len(statements))
		found, err := d.applyInAnyOrder(ctx, statements[i:i+1], tolerate)
		faults = append(faults, found...)
		return true, err
	})
	return faults, err
}

func (d *Deployment) applyInAnyOrder(ctx context.Context, statements []source.Statement, tolerate Tolerance) ([]Fault, error) {
	var faults, pending []Fault
	for i, s := range statements {
		if !s.Migration {
			d.Server.Reach(i, len(statements))
		}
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
