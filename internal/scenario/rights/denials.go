package rights

import (
	"slices"

	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
)

// formerName is the base's object that clients take an object for: the one with its name, or else itself before a rename.
func (w *watch) formerName(p *probe, o *schema.Object) ddl.Name {
	table := w.Timeline.At(o.Name, p.before)
	// A table that is set aside for another of its name has no clients.
	if w.Base.Get(o.Name) != nil || table == nil || table.Base == nil || w.Head.Get(table.Was) != nil {
		return o.Name
	}
	return table.Was
}

// denialIn compares an outcome with the base's.
func (w *watch) denialIn(p *probe, u use, o *schema.Object, is outcome) (Denial, bool) {
	d := Denial{Fault: Fault{Object: o.Name}, Inserts: u.inserts, Lack: is.lack, Refusal: is.said}
	d.Who, _ = p.rights.Get(u.who)
	u.object = w.formerName(p, o)
	was, wasTried := w.base[u]
	if wasTried && (was.works() || len(was.columns) > 0) {
		d.Was = u.object
	}
	couldUse := d.Was != ddl.Name{}
	switch {
	case is.works():
		return d, false
	case is.lack == nil:
		// The administrator can read it, so the fault is in a policy.
		return d, u.who != administrator && is.isUnsound && !was.isUnsound
	case len(is.columns) > 0:
		for _, c := range o.Columns {
			if slices.Contains(was.columns, o.FormerColumn(c.Name)) && !slices.Contains(is.columns, c.Name) {
				d.Columns = append(d.Columns, c.Name)
			}
		}
		return d, len(d.Columns) > 0
	case couldUse:
		// A SELECT that was only assumed cannot be lost.
		return d, !d.IsDirect() || u.inserts || !w.moments[0].HasOnlyPolicies(u.who)
	}
	// What is new, and can never work for those who have the grant for it, counts too.
	before := Denial{Fault: Fault{Object: u.object}, Inserts: u.inserts, Lack: was.lack}
	failedBefore := was.lack != nil && !before.IsDirect()
	failedForAll := w.base[use{administrator, u.object, u.inserts}].lack != nil
	return d, !failedBefore && !failedForAll && !d.IsDirect() && (u.inserts || u.who == administrator)
}
