package rules

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/scenario/reading"
	"chgate/report"
)

// hollowed finds a Merge or Buffer table that loses a column, or all its tables. It can still be read, so that is only a warning.
func (c *Case) hollowed(r *reading.Reader) []Finding {
	// What goes through a Buffer table shows the same loss, and the rules on traffic report it.
	isIdleBuffer := r.After.Engine.Name == "Buffer" && !slices.Contains(c.Tried[r.After.Name], report.TriedTraffic)
	if r.Before == nil || r.After.Engine.Name != "Merge" && !isIdleBuffer {
		return nil
	}
	before, after := reading.TablesBehind(c.Base, r.Before), reading.TablesBehind(c.Head, r.After)
	held := func(tables []*schema.Object, column string) bool {
		return slices.ContainsFunc(tables, func(o *schema.Object) bool { _, ok := o.Column(column); return ok })
	}
	var lost []string
	for _, column := range r.After.Columns {
		if held(before, column.Name) && !held(after, column.Name) {
			lost = append(lost, column.Name)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	said, consequence := strings.Join(lost, " "), fmt.Sprintf("%s gives only defaults for %s", r.After.Name, fewOf(lost))
	if len(after) == 0 {
		said, consequence = before[0].Name.Object, fmt.Sprintf("%s no longer has a table to read, and gives no rows", r.After.Name)
	}
	cause, ok := c.lostBehind(schema.Names(before), said)
	if !ok {
		cause = c.changeBehind(r.Behind, said)
	}
	f := c.atCause(cause)
	f.Object, f.aliases, f.Consequence = r.After.Name, append(f.aliases, cause.object), consequence
	f.Doubtful = true
	f.Cause = fmt.Sprintf("%s A %s table raises no error for that.", cause.sentence, r.After.Engine.Name)
	f.Fix = fmt.Sprintf("Change %s in the same pull request, or drop it if nothing reads it.", r.After.Name)
	return []Finding{f}
}
