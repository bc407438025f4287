package scope

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"chgate/internal/sql/ddl"
)

// outside finds the objects that something else creates, such as a collector's tables or an application's dictionaries.
// Production has run the base, so it has whatever both sides use and no statement creates. A name that only the base
// uses may be a mistake that the change repairs. One that only the head uses is a mistake, unless it is of one family
// with such an object.
func (r *reach) outside() []ddl.Name {
	created, databases := map[string]bool{}, map[string]bool{}
	for _, sum := range r.seen {
		for _, name := range sum.makes {
			created[name.Object], databases[name.Database] = true, true
		}
	}
	for name := range r.handedOver() {
		delete(created, name.Object)
	}
	inBase, inHead := map[ddl.Name]bool{}, map[ddl.Name]bool{}
	for _, sum := range r.seen {
		for _, name := range sum.needs {
			inBase[name], inHead[name] = inBase[name] || sum.count[0] > 0, inHead[name] || sum.count[1] > 0
		}
	}
	var proved, others []ddl.Name
	for name, isUsed := range inHead {
		// A name that another database has more likely shows a wrong database: in chgate.yml.
		switch isServers := name.Database == "system" || strings.EqualFold(name.Database, "information_schema"); {
		case !isUsed || created[name.Object] || isServers:
		case inBase[name]:
			proved = append(proved, name)
		default:
			others = append(others, name)
		}
	}
	all := slices.Clone(proved)
	for _, name := range others {
		isKin := func(known ddl.Name) bool {
			return known.Database == name.Database && (!databases[name.Database] || sharesAffix(known.Object, name.Object))
		}
		isMisspelled := func(known ddl.Name) bool { return levenshtein.ComputeDistance(known.Object, name.Object) <= 2 }
		if slices.ContainsFunc(proved, isKin) && !slices.ContainsFunc(proved, isMisspelled) {
			all = append(all, name)
		}
	}
	slices.SortFunc(all, ddl.Name.Compare)
	return all
}

// handedOver are the dictionaries that the base's migrations end by dropping, while an object still looks them up.
// An application creates such a one itself, so as to give it credentials.
func (r *reach) handedOver() map[ddl.Name]bool {
	last := map[ddl.Name]*summary{}
	for _, s := range r.change.Base.Statements {
		if sum := r.summarise(s); s.Migration && (sum.drops || len(sum.makes) > 0) {
			last[sum.key] = sum
		}
	}
	for _, s := range r.change.Migrations {
		if sum := r.summarise(s); sum.kind == ddl.Dictionary {
			delete(last, sum.key)
		}
	}
	names := map[ddl.Name]bool{}
	for _, sum := range last {
		for _, name := range sum.needs {
			if needed := last[name]; !sum.drops && needed != nil && needed.drops && needed.kind == ddl.Dictionary {
				names[name] = true
			}
		}
	}
	return names
}

// sharesAffix reports whether two names start or end with the same word, as otel_logs and otel_traces do.
func sharesAffix(a, b string) bool {
	first, second := strings.Split(a, "_"), strings.Split(b, "_")
	return first[0] == second[0] || first[len(first)-1] == second[len(second)-1]
}
