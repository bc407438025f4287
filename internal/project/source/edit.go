package source

import "slices"

// Edit is a difference in the part of a history that servers at the base have run.
type Edit struct {
	Place // the first statement that differs; in the base if Removed
	Kind  EditKind
	// Removed is set if the head has nothing at Place: the file is deleted, or cut short.
	Removed bool
	// Baseline marks the snapshot, which may be regenerated.
	Baseline bool
	// OldFile is the base's name for a file that has another number now.
	OldFile string
	// Was and Is are all the migration's statements, in the base and in the head.
	Was, Is []Statement
}

// EditKind says what a change does to a migration.
type EditKind int

// The kinds of edit.
const (
	// Changed is a migration with other statements, or with a new number that no server will notice.
	Changed EditKind = iota
	Deleted
	// Squash is a new file that stands for deleted ones. It is not among the change's steps.
	Squash
	// Renumbered is a migration whose new name or number makes servers run it again, or lose their place.
	Renumbered
	// Untwinned is a migration that shared its version, and gets one of its own. It is among the steps.
	Untwinned
	// Repaired is a migration that no server could finish. What is left of it is among the steps.
	Repaired
)

// differing trims the statements that the two versions start and end with alike.
func (e Edit) differing() (was, is []Statement) {
	was, is = e.Was, e.Is
	for len(was) > 0 && len(is) > 0 && sameStatement(was[0], is[0]) {
		was, is = was[1:], is[1:]
	}
	for len(was) > 0 && len(is) > 0 && sameStatement(was[len(was)-1], is[len(is)-1]) {
		was, is = was[:len(was)-1], is[:len(is)-1]
	}
	return was, is
}

// RemovedStatements are the base's statements that the edit removes, changes or moves.
func (e Edit) RemovedStatements() []Statement {
	was, _ := e.differing()
	return was
}

// AddedStatements are the head's statements that take their place.
func (e Edit) AddedStatements() []Statement {
	_, is := e.differing()
	return is
}

// Is reports whether two statements of one side are the same one.
func (s Statement) Is(other Statement) bool { return s.Place == other.Place && s.SQL == other.SQL }

type statementID struct {
	Place
	sql string
}

// without is a copy of all that lacks some of its statements.
func without(all, some []Statement) []Statement {
	gone := map[statementID]bool{}
	for _, s := range some {
		gone[statementID{s.Place, s.SQL}] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(s Statement) bool { return gone[statementID{s.Place, s.SQL}] })
}

// IsApplied reports whether a statement of the head is in a migration that servers at the base have run.
func (c *Change) IsApplied(s Statement) bool {
	return s.Migration && !c.IsStep(s)
}

// IsStep reports whether a statement of the head is among the new migrations'.
func (c *Change) IsStep(s Statement) bool {
	return slices.Contains(c.Added, s.File) && slices.ContainsFunc(c.Migrations, s.Is)
}

// WithRepair is the change as it is once the nth edit is known to repair a migration that stops
// after its first ran statements: servers have yet to run the head's version of the rest.
func (c *Change) WithRepair(n, ran int) *Change {
	repaired := *c
	repaired.Edited = slices.Clone(c.Edited)
	edit := &repaired.Edited[n]
	edit.Kind = Repaired
	same := 0
	for same < min(ran, len(edit.Is)) && sameStatement(edit.Was[same], edit.Is[same]) {
		same++
	}
	repaired.Base.Statements = without(c.Base.Statements, edit.Was[same:])
	return repaired.WithSteps(edit.Is[same:])
}

// WithSteps is the change with more of the head's statements still to run, and out of the base.
func (c *Change) WithSteps(more []Statement) *Change {
	changed := *c
	inHead := func(some []Statement) []Statement {
		return without(c.Head.Statements, without(c.Head.Statements, some))
	}
	more = inHead(more)
	changed.Base.Statements = without(c.Base.Statements, more)
	changed.Migrations = inHead(slices.Concat(more, c.Migrations))
	changed.Added, changed.Scripts = slices.Clone(c.Added), slices.Clone(c.Scripts)
	for _, s := range more {
		if !slices.Contains(changed.Added, s.File) {
			changed.Added = append(changed.Added, s.File)
		}
	}
	for i, script := range changed.Scripts {
		if len(without(script.Up, more)) < len(script.Up) {
			changed.Scripts[i].New, changed.Scripts[i].BaseText = true, ""
		}
	}
	return &changed
}

// SplitCopies gives the change without the declared copy of its migrations, and each side's
// declared statements with that copy. The lists are empty if there is none.
func (c *Change) SplitCopies() (rest *Change, base, head []Statement) {
	isCopy := func(s Statement) bool { return s.Copy }
	if !slices.ContainsFunc(c.Base.Statements, isCopy) && !slices.ContainsFunc(c.Head.Statements, isCopy) {
		return c, nil, nil
	}
	isHistory := func(s Statement) bool { return s.Migration || s.Baseline }
	rest = new(*c)
	rest.Base.Statements = slices.DeleteFunc(slices.Clone(c.Base.Statements), isCopy)
	rest.Head.Statements = slices.DeleteFunc(slices.Clone(c.Head.Statements), isCopy)
	base = slices.DeleteFunc(slices.Clone(c.Base.Statements), isHistory)
	head = slices.DeleteFunc(slices.Clone(c.Head.Statements), isHistory)
	return rest, base, head
}
