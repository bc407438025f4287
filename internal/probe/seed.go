package probe

import (
	"context"
	"fmt"
	"slices"

	"chgate/internal/ddl"
	"chgate/internal/schema"
	"chgate/sandbox"
)

// firstSeed keeps the keys of seeded rows apart from those of messages.
const firstSeed = 22500

// Seed inserts a few rows, with boundary values and every enum member, straight into a storing
// table or a view with its own storage. It leaves out what the table refuses, which may be everything.
func Seed(ctx context.Context, sb *sandbox.Sandbox, table *ddl.Object) error {
	s := newShape(table)
	if len(s.columns) == 0 {
		return nil
	}
	defer claim(sb, []*ddl.Object{table})()
	read, err := readClauses(ctx, sb, &schema.Object{Object: *table})
	if err != nil {
		return fmt.Errorf("seed %s: %w", table.Name, err)
	}
	own := follow(s, table, "", nil, read)
	s.fillObjects()
	p := newPlan(s, own, &flow{})

	serial := firstSeed
	attempts := search{shape: s, send: func(ctx context.Context, rows []*row) error {
		// Every accepted attempt stays in the table, so each needs keys of its own.
		for _, r := range rows {
			r.serial = serial
			serial++
		}
		return sb.Conn.Exec(withSettings(ctx, rowSettings(table)), insertInto(table)+selectRows(table, s, rows))
	}}
	refused, err := attempts.try(ctx, pointers(slices.Concat(p.ordinary(), p.boundaries(firstSeed)))...)
	if refused != nil {
		if _, refused, err = attempts.settle(ctx, pointers(p.ordinary())); refused == nil && err == nil {
			err = attempts.sift(ctx, pointers(p.boundaries(firstSeed)))
		}
	}
	if err != nil {
		return fmt.Errorf("seed %s: %w", table.Name, err)
	}
	return nil
}

func pointers(rows []row) []*row {
	all := make([]*row, len(rows))
	for i, r := range rows {
		all[i] = &r
	}
	return all
}
