package timeline

import (
	"cmp"
	"maps"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
)

// Names says which object has each name now. It is for callers that learn the statements one at a time, and keep
// a T of their own for each object. One that has all the steps uses a Timeline.
type Names[T any] map[ddl.Name]T

// Event is an object that got, lost or changed its name.
type Event[T any] struct {
	// Effect is the step's effect that caused the event: Creates, Drops or Renames. It may be on a whole database.
	Effect step.Effect
	Object T
	// From is empty for a new object, and To for a dropped one.
	From, To ddl.Name
}

// Within lists the names in use that a name covers, in order: itself, and for a database all that is in it.
func (n Names[T]) Within(name ddl.Name) []ddl.Name {
	if name.Object == "" {
		all := slices.SortedFunc(maps.Keys(n), ddl.Name.Compare)
		return slices.DeleteFunc(all, func(other ddl.Name) bool { return !covers(name, other) })
	}
	if _, inUse := n[name]; inUse {
		return []ddl.Name{name}
	}
	return nil
}

func covers(name, other ddl.Name) bool {
	isDatabase := name.Object == "" && name.Database != ""
	return name == other || isDatabase && name.Database == other.Database
}

// Follow moves the names past a step that the server has accepted, and says what happened, in order.
// Create makes the T of a new object. It is not called if CREATE meets an object that it does not replace.
// If it is nil, new objects are left out.
func (n Names[T]) Follow(s step.Step, create func() T) []Event[T] {
	var events []Event[T]
	for i, e := range s.Effects {
		switch {
		case e.Kind == step.Creates:
			if _, exists := n[e.Object]; !exists && create != nil {
				n[e.Object] = create()
				events = append(events, Event[T]{Effect: e, Object: n[e.Object], To: e.Object})
			}
		case e.Kind == step.Drops:
			events = append(events, n.take(e)...)
		case e.Kind != step.Renames:
		case s.Stmt.Verb == ddl.Exchange:
			// Each pair of names has two effects, which happen at once.
			if i%2 == 0 {
				events = append(events, n.move(e, s.Effects[i+1])...)
			}
		default:
			events = append(events, n.move(e)...)
		}
	}
	return events
}

// take frees the names that an effect covers.
func (n Names[T]) take(e step.Effect) []Event[T] {
	var events []Event[T]
	for _, name := range n.Within(e.Object) {
		events = append(events, Event[T]{Effect: e, Object: n[name], From: name})
		delete(n, name)
	}
	return events
}

// move carries out renames that happen at once.
func (n Names[T]) move(renames ...step.Effect) []Event[T] {
	var events []Event[T]
	for _, e := range renames {
		events = append(events, n.take(e)...)
	}
	for i, event := range events {
		// The objects of a renamed database keep their own names.
		to := ddl.Name{Database: event.Effect.To.Database, Object: cmp.Or(event.Effect.To.Object, event.From.Object)}
		events[i].To, n[to] = to, event.Object
	}
	return events
}
