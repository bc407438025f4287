package generate

import (
	"cmp"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/sql/query"
)

// expr is an expression of a view, with the fields of a message in the place of columns.
type expr struct {
	// op is a function's name in lower case, or one of the ops below. It is empty for what is not understood.
	op   string
	args []*expr
	// names has the function's name as written, or the names of an opRecord's arguments.
	names []string

	constant *constant
	// field is set if the value is that field's, converted perhaps, and times factor if that is set.
	field  *field
	factor *big.Rat
	// uses lists the fields on which the value depends.
	uses []*field
}

const (
	opArrayOf = "#array"  // an array whose items are args[0]
	opRecord  = "#record" // one row of a Nested column
)

func call(op string, args ...*expr) *expr { return &expr{op: op, args: args} }

// arg is safe for a call with too few arguments. A negative index counts from the end.
func (e *expr) arg(i int) *expr {
	if i < 0 {
		i += len(e.args)
	}
	if i < 0 || i >= len(e.args) {
		return &expr{}
	}
	return e.args[i]
}

// resolver turns the expressions of one SELECT, or of one table, into expressions over a message's fields.
type resolver struct {
	shape *shape
	// column gives the value of a column, or nil if no message decides it. With no source, it is one of the table that is looked up.
	column     func(source *query.Source, name string) *expr
	parameters map[string]*expr
	done       map[*query.Expr]*expr
	// branches collects the conditions that choose a value and drop no row.
	branches []*expr
	// counted are those of them under which an aggregate function takes a row.
	counted []*expr
}

func newResolver(s *shape, column func(*query.Source, string) *expr) *resolver {
	return &resolver{shape: s, column: column, parameters: map[string]*expr{}, done: map[*query.Expr]*expr{}}
}

func (r *resolver) resolve(e *query.Expr) *expr {
	resolved := r.done[e]
	switch {
	case resolved != nil:
	case e.Kind == query.Null, e.Kind == query.Number, e.Kind == query.Text:
		resolved = literal(constantOf(e))
	case e.Kind == query.Parameter:
		return cmp.Or(r.parameters[e.Name], &expr{})
	case e.Kind == query.Column:
		resolved = r.lookUp(e)
	case r.shape.isLookup != nil && len(e.Args) > 2 && r.shape.isLookup(e.LookedUp()):
		resolved = cmp.Or(r.column(nil, e.Args[1].Name), &expr{})
	case len(e.Args) > 1 && e.Args[0].Kind == query.Lambda:
		resolved = r.mapOver(e)
	default:
		resolved = &expr{op: strings.ToLower(e.Name), names: []string{e.Name}, args: r.resolveAll(e.Args)}
		r.noteBranches(resolved)
		if e.Kind == query.Aggregate {
			r.noteCounted(resolved)
		}
		resolved = r.shape.learn(resolved)
	}
	r.done[e] = resolved
	return resolved
}

func (r *resolver) resolveAll(exprs []*query.Expr) []*expr {
	var all []*expr
	for _, e := range exprs {
		all = append(all, r.resolve(e))
	}
	return all
}

func (r *resolver) lookUp(e *query.Expr) *expr {
	// A column's own name may hold dots, as those of Nested do. What follows it names a subcolumn.
	for end := len(e.Name); end > 0; end = strings.LastIndexByte(e.Name[:end], '.') {
		if found := r.column(e.Source, e.Name[:end]); found != nil {
			return r.shape.subcolumn(found, subcolumnPath(e.Name[end:]))
		}
	}
	return &expr{}
}

var pathStep = regexp.MustCompile("(`[^`]*`|[^.])+")

// subcolumnPath splits a.:`Int64`.b. A step that starts with a colon is the type of a JSON path.
func subcolumnPath(name string) []string {
	path := pathStep.FindAllString(name, -1)
	for i, step := range path {
		path[i] = strings.TrimPrefix(strings.ReplaceAll(step, "`", ""), "^")
	}
	return path
}

// mapOver resolves a call with a lambda, whose parameters stand for the items of the arrays after it.
func (r *resolver) mapOver(e *query.Expr) *expr {
	lambda, arrays := e.Args[0].Args, r.resolveAll(e.Args[1:])
	outer := maps.Clone(r.parameters)
	for i, parameter := range lambda[:min(len(lambda)-1, len(arrays))] {
		r.parameters[parameter.Name] = r.shape.item(arrays[i])
	}
	body := r.resolve(lambda[len(lambda)-1])
	r.parameters = outer
	switch e.Name {
	case "arrayMap":
		return call(opArrayOf, body).using(body)
	case "arrayExists", "arrayAll":
		return body
	case "arrayFirst":
		r.branches = append(r.branches, body)
		return r.shape.item(arrays[0])
	case "arrayFilter":
		r.branches = append(r.branches, body)
		return arrays[0]
	}
	return new(expr).using(body)
}

func (r *resolver) noteBranches(e *expr) {
	if e.op == "casewithexpression" && len(e.args) > 2 {
		args := slices.Clone(e.args[1:])
		for i := 0; i+1 < len(args); i += 2 {
			args[i] = call("equals", e.args[0], args[i]).using(e.args[0])
		}
		e.op, e.args = "multiif", args
	}
	switch e.op {
	case "if", "multiif":
		for i := 0; i+1 < len(e.args); i += 2 {
			r.branches = append(r.branches, e.args[i])
		}
	case "transform":
		r.branches = append(r.branches, call("in", e.arg(0), e.arg(1)))
	}
}

// ifCombinator matches the name of an aggregate function whose last argument is a condition.
var ifCombinator = regexp.MustCompile(`If($|[A-Z])`)

// noteCounted finds the condition of an aggregate function, as in countIf(c), sum(if(c, x, 0)) and sum(c).
func (r *resolver) noteCounted(e *expr) {
	first := e.arg(0)
	for len(first.args) == 1 && conversionType(first) != nil {
		first = first.arg(0)
	}
	_, compares := orders[first.op]
	switch {
	case ifCombinator.MatchString(e.names[0]):
		r.branches, r.counted = append(r.branches, e.arg(-1)), append(r.counted, e.arg(-1))
	case compares || predicates[first.op]:
		r.branches, r.counted = append(r.branches, first), append(r.counted, first)
	case first.op == "if" || first.op == "multiif":
		r.counted = append(r.counted, first.arg(0))
	}
}
