package fix

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/query"
	"chgate/internal/words"
)

// clusterFaults are the findings at a statement that lacks ON CLUSTER, where they come of that.
func clusterFaults(p pipeline, findings []rules.Finding) []rules.Finding {
	return lists.Where(findings, func(f rules.Finding) bool {
		return slices.ContainsFunc(p.written(), func(i int) bool {
			isBlamed := f.Rule.Name == "on-cluster-missing" || p.missesOtherNode(i)
			return isBlamed && f.Place == p.Steps[i].Source.Place && lacksOnCluster(p.Steps[i].Stmt)
		})
	})
}

func (p pipeline) missesOtherNode(index int) bool {
	other := p.Evidence.OtherNode
	return other != nil && !other.Change.Node.Reaches(index)
}

func lacksOnCluster(s ddl.Statement) bool {
	return s.Cluster() == "" && s.Verb != ddl.Insert && s.Kind != ddl.Access
}

// addOnCluster corrects the blamed statements, and the others of their pipeline that miss the other node.
func addOnCluster(_ context.Context, d *draft) error {
	for _, i := range d.written() {
		s := d.Steps[i]
		isBlamed := slices.ContainsFunc(d.Solves, func(f rules.Finding) bool { return f.Place == s.Source.Place })
		if !lacksOnCluster(s.Stmt) || !isBlamed && !d.missesOtherNode(i) {
			continue
		}
		clause := d.onClusterFor(s)
		if clause == "" {
			return errNotApplicable
		}
		d.replace(s.Source, s.Source.Written(insertAt(headEnd(s.Stmt), " "+clause)))
		d.sayf("The statements on %s get %s.", s.Object, clause)
	}
	return nil
}

// onClusterFor is the clause as the project writes it: for the step's own object, else for one that it mentions, else
// for most of the schema.
func (p pipeline) onClusterFor(s step.Step) string {
	name := p.WholeBase.Deployed.UsualCluster()
	for _, mentioned := range slices.Backward(slices.Concat(s.Objects(), s.Mentions())) {
		for _, o := range []*schema.Object{p.Head.Get(mentioned), p.Base.Get(mentioned)} {
			if o != nil && o.Cluster != "" {
				name = o.Cluster
			}
		}
	}
	if name == "" {
		return ""
	}
	for _, st := range slices.Backward(slices.Concat(p.WholeBase.Statements, p.Source.Migrations)) {
		if parsed := ddl.Parse(st.SQL, st.Database); ddl.Literal(parsed.Cluster()) == ddl.Literal(name) {
			return writtenPart(st, parsed.OnCluster)
		}
	}
	return ""
}

// dimensionFaults are the findings on a rollup whose views group by a column that its key lacks.
func dimensionFaults(p pipeline, findings []rules.Finding) []rules.Finding {
	lacksDimension := func(f rules.Finding) bool { return len(p.dimensionsOutsideKey(f.Object)) > 0 }
	return lists.Where(ofRules(findings, "rows-collapsed"), lacksDimension)
}

func (p pipeline) dimensionsOutsideKey(name ddl.Name) []string {
	table := p.Head.Get(name)
	if table == nil || !table.AddsUp() {
		return nil
	}
	var columns []string
	for _, view := range p.viewsInto(table) {
		if !view.View.Known() {
			continue
		}
		q := view.View.Query.Selects()[0]
		for _, output := range q.Outputs {
			_, isStored := table.Column(output.Name)
			isGrouped := slices.Contains(query.Strings(q.GroupBy), output.Expr.String())
			if isStored && isGrouped && !slices.Contains(slices.Concat(table.KeyColumns(), columns), output.Name) {
				columns = append(columns, output.Name)
			}
		}
	}
	return columns
}

// extendKeys adds the dimensions to the sorting key, in the statement that makes the table or the column.
func extendKeys(_ context.Context, d *draft) error {
	for _, f := range d.Solves {
		if slices.Contains(d.Redefines, f.Object) {
			continue
		}
		table, missing := d.Timeline.At(f.Object, d.Timeline.End()), d.dimensionsOutsideKey(f.Object)
		if table == nil {
			return errNotApplicable
		}
		key := ddl.KeyParts(d.Head.Get(f.Object).OrderBy)
		var added []string
		if table.Created != timeline.Never {
			added = d.extendKeyOfCreate(d.Steps[table.Created], missing)
		}
		for _, i := range d.written() {
			if s := d.Steps[i]; s.Stmt.Verb == ddl.Alter && d.Timeline.At(s.Object, i) == table {
				added = append(added, d.extendKeyOfAlter(s, slices.Concat(key, identifiers(added)), missing)...)
			}
		}
		if len(added) == 0 {
			return fmt.Errorf("ClickHouse extends a sorting key only by a column that the same ALTER adds, and %s has %s already",
				f.Object, words.List(missing))
		}
		d.Redefines = append(d.Redefines, f.Object)
		d.sayf("The sorting key of %s gains %s.", f.Object, words.List(added))
	}
	return nil
}

const whyInKey = "Merges fold the rows that share a sorting key, so the key has to hold %s too."

func (d *draft) extendKeyOfCreate(s step.Step, missing []string) []string {
	added := lists.Where(missing, func(name string) bool {
		_, isDeclared := s.Stmt.Object.Column(name)
		return isDeclared || len(s.Stmt.Object.Columns) == 0
	})
	clause := s.Stmt.Clause("ORDER BY").Body
	if len(added) == 0 || len(clause) == 0 {
		return nil
	}
	key := slices.Concat(ddl.KeyParts(clause.String()), identifiers(added))
	text := s.Source.Written(clause.Replace("(" + strings.Join(key, ", ") + ")"))
	d.replace(s.Source, commented(fmt.Sprintf(whyInKey, words.List(added)), text))
	return added
}

// emptyDefaults are the defaults that a column has anyway. The server takes none on a column that joins a key.
var emptyDefaults = []string{"0", "''", "false", "[]"}

func (d *draft) extendKeyOfAlter(s step.Step, key, missing []string) []string {
	var added []string
	var edits []lex.Edit
	actions := s.Stmt.Actions()
	last := actions[len(actions)-1]
	if settings := last.Find("SETTINGS"); settings > 0 && !last.At(settings+1).Is("(") {
		last = last[:settings]
	}
	keyAction := insertAt(last[len(last)-1].End(), ", ")
	for _, action := range actions {
		if action.HasAt(0, "MODIFY", "ORDER", "BY") {
			keyAction = action[:action.Close(3)+1].Replace("")
		}
		for _, e := range s.With(step.AddsColumn) {
			if !slices.Contains(missing, e.Column) || e.Text() != action.String() {
				continue
			}
			added = append(added, e.Column)
			at := action.Find("DEFAULT")
			if value := lex.Code(e.Definition.Default); at > 0 && slices.Contains(emptyDefaults, strings.ToLower(value.String())) {
				edits = append(edits, lex.Edit{Pos: action[at-1].End(), End: action[at+len(value)].End()})
			}
		}
	}
	if len(added) > 0 {
		keyAction.Text += "MODIFY ORDER BY (" + strings.Join(slices.Concat(key, identifiers(added)), ", ") + ")"
		d.replace(s.Source, commented(fmt.Sprintf(whyInKey, words.List(added)), s.Source.Written(append(edits, keyAction)...)))
	}
	return added
}

func identifiers(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = lex.Ident(name)
	}
	return quoted
}

func curableFaults(_ pipeline, findings []rules.Finding) []rules.Finding {
	return lists.Where(findings, func(f rules.Finding) bool { return len(f.Cures) > 0 })
}

// lastStatementOn is the last new statement in an object's pipeline, or else the last of all.
func (d *draft) lastStatementOn(object ddl.Name) source.Statement {
	for _, s := range slices.Backward(d.StepsIn(d.Pipelines.Of(object))) {
		if s.Source.Migration {
			return s.Source
		}
	}
	return d.Source.Migrations[len(d.Source.Migrations)-1]
}

// addCures writes the statements that the rules have named.
func addCures(_ context.Context, d *draft) error {
	speller := d.newSpeller(nil)
	var added []string
	for _, f := range d.Solves {
		for _, cure := range f.Cures {
			if slices.Contains(added, cure.SQL) {
				continue
			}
			added = append(added, cure.SQL)
			s := step.Planned(f.Object, cure.Why, source.Statement{SQL: cure.SQL})
			text := commented(cure.Why, speller.spell(s))
			switch {
			case cure.At.File == "":
				d.addAfter(d.lastStatementOn(f.Object), text)
			case cure.Where == rules.Before:
				d.addBefore(cure.At, text)
			case cure.Where == rules.Instead:
				d.replace(cure.At, text)
			default:
				d.addAfter(cure.At, text)
			}
			d.Redefines = append(d.Redefines, s.Objects()...)
			d.sayf("It adds %s.", s)
		}
	}
	return nil
}
