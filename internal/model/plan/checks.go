package plan

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/sql/chtype"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// A check is a SELECT that throws, so it stops a migration under any tool. Each must hold however the tables merge or
// expire rows, and whatever clients insert meanwhile: a false stop would come again in every run.

// stopIf is the result of a check. The message goes on from the table's name.
func stopIf(condition string, table ddl.Name, message string) string {
	return "throwIf(" + condition + ", " + lex.Quote(step.CheckPrefix+table.SQL()+" "+message) + ")"
}

// refuseSecondSwap stops a second run of a rebuild that has swapped its tables. That would drop the old rows, and give
// the copy's SELECT its own results.
func (p *planner) refuseSecondSwap(old, o *schema.Object, database string) {
	signs := []string{lex.Quote("MATERIALIZED 'live'")}
	clauses := []string{"ORDER BY " + o.OrderBy, "PARTITION BY " + o.PartitionBy}
	if old.Engine.Family() != o.Engine.Family() {
		// A server may make any table a Replicated or a Shared one by itself.
		clauses = append(clauses, "ENGINE = "+o.Engine.Name)
	}
	for _, column := range o.Columns {
		// The server quotes every column's name.
		clauses = append(clauses, "`"+column.Name+"` "+column.Type)
	}
	before := strings.ReplaceAll(old.SQL(), "`", "")
	isNewClause := func(clause string) bool {
		return !strings.HasSuffix(clause, " ") && !strings.Contains(before, strings.ReplaceAll(clause, "`", ""))
	}
	if i := slices.IndexFunc(clauses, isNewClause); i >= 0 {
		signs = append(signs, lex.Quote(clauses[i]))
	}
	inDatabase := lex.Quote(o.Name.Database)
	if database == o.Name.Database {
		inDatabase = "currentDatabase()"
	}
	p.addIn(database, o, "Up to the EXCHANGE, these steps can be run again from here. After it, this stops them.",
		fmt.Sprintf("SELECT %s\nFROM system.tables\n"+
			"WHERE database = %s AND name = %s AND multiSearchAny(create_table_query, [%s])",
			stopIf("count() > 0", o.Name, "is swapped already. Run only the steps that follow its EXCHANGE"),
			inDatabase, lex.Quote(o.Name.Object), strings.Join(signs, ", ")))
}

// keepsRows reports whether a table's engine leaves every row as it was inserted.
func keepsRows(o *schema.Object) bool {
	return slices.Contains([]string{"MergeTree", "Log", "TinyLog", "StripeLog"}, o.Engine.Family())
}

// unchanged reports whether every copy gives each column in an expression from the source's column of that name and type.
func (t *transfer) unchanged(expression string) bool {
	for _, c := range t.copies {
		results, filled := c.query.results(c.source), t.filled(c)
		for _, name := range slices.Concat(t.table.ColumnsIn(expression), c.source.ColumnsIn(expression)) {
			before, _ := c.source.Column(name)
			now, _ := t.table.Column(name)
			i := slices.Index(filled, name)
			isPassed := i >= 0 && len(results) == len(filled) && results[i].column == name && results[i].name() == name
			// A column's TTL resets its values.
			if !isPassed || before.Type != now.Type || before.TTL != "" || now.TTL != "" {
				return false
			}
		}
	}
	return true
}

// allKeys are the expressions that rows must share to be folded.
func allKeys(o *schema.Object) []string {
	return slices.Concat(ddl.KeyParts(o.OrderBy), ddl.KeyParts(o.PartitionBy))
}

// keys are those of the table's keys by which a row can be found in its source too. NULL and NaN equal nothing.
func (t *transfer) keys() []string {
	equalsItself := func(name string) bool {
		column, _ := t.table.Column(name)
		isOdd := func(part *chtype.Type) bool { return part.TakesNull() || part.Is(chtype.Float, chtype.JSON) }
		return !slices.ContainsFunc(chtype.Parse(column.Type).All(), isOdd)
	}
	var keys []string
	for _, key := range allKeys(t.table) {
		columns := t.table.ColumnsIn(key)
		isComparable := len(columns) > 0 && !slices.ContainsFunc(columns, func(name string) bool { return !equalsItself(name) })
		if isComparable && t.unchanged(key) && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// lasting gives conditions for the copied rows of which no merge can remove every trace while the checks run.
// It reports false if no condition says which those are.
func (t *transfer) lasting() (conditions []string, known bool) {
	for _, table := range append(t.sources(), t.table) {
		expired := ddl.Expired(table.TTL, "now() + INTERVAL 1 DAY")
		switch condition := "NOT (" + expired + ")"; {
		case expired == "" || slices.Contains(conditions, condition):
		case t.unchanged(expired):
			conditions = append(conditions, condition)
		case table == t.table:
			return nil, false
		}
	}
	switch t.table.Engine.Family() {
	case "SummingMergeTree":
		// A row whose sums are all zero is removed.
		for _, column := range t.table.Columns {
			isCounter := t.table.IsSum(column.Name, column.Type) && chtype.Parse(column.Type).Unsigned
			if condition := lex.Ident(column.Name) + " > 0"; isCounter && t.unchanged(condition) {
				return append(conditions, condition), true
			}
		}
		return nil, false
	case "ReplacingMergeTree", "AggregatingMergeTree", "CoalescingMergeTree":
		return conditions, true
	}
	return conditions, keepsRows(t.table)
}

// isStill reports whether the copies' queries give the same rows whenever they are asked, but for those that expire.
func (t *transfer) isStill() bool {
	return !slices.ContainsFunc(t.copies, func(c rowCopy) bool {
		expiresUnseen := !t.unchanged(ddl.Expired(c.source.TTL, "now()"))
		return !keepsRows(c.source) || expiresUnseen || c.query.has("WHERE", "PREWHERE", "JOIN", "SAMPLE")
	})
}

func whereAll(conditions []string) string {
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

// wholeness compares a table with what its copies select. Where merges keep rows, it counts them. Where they fold
// rows, it counts keys, in bounded memory. Where nothing lasts for sure, there is nothing to compare, and it is empty.
func (t *transfer) wholeness(message string) string {
	conditions, known := t.lasting()
	measure, differs := "count()", ">"
	switch keys := t.keys(); {
	case len(t.copies) == 0 || !known && (t.table.TTL != "" || t.table.Engine.HasSign()):
		return ""
	case known && keepsRows(t.table):
		if t.isStill() && (t.keepsMark || !t.marked) {
			differs = "!="
		}
	case known && len(keys) > 0:
		measure = "uniqCombined64(20)(" + strings.Join(keys, ", ") + ")"
	default:
		measure = "count() > 0"
	}
	var selected []string
	for _, c := range t.copies {
		selected = append(selected, t.oldRows(c).onOneLine().reading(t.reader(c.source)))
	}
	if len(selected) > 1 {
		selected = []string{"(" + strings.Join(selected, ") UNION ALL (") + ")"}
	}
	copied := conditions
	if t.keepsMark && keepsRows(t.table) {
		copied = append([]string{isOld}, conditions...)
	}
	return fmt.Sprintf(`WITH
    (SELECT %[1]s FROM (%[2]s)%[3]s) AS chgate_wanted,
    (SELECT %[1]s FROM %[4]s%[5]s) AS chgate_copied
SELECT %[6]s`, measure, selected[0], whereAll(conditions), t.writer().SQL(), whereAll(copied),
		stopIf("assumeNotNull(chgate_wanted "+differs+" chgate_copied)", t.table.Name, message))
}

func (p *planner) checkWhole(t *transfer) {
	if check := t.wholeness("differs from its copy, so the tables were not exchanged"); check != "" {
		p.addIn(t.copies[0].query.database, t.table, "This stops the steps unless the copy is whole.", check)
	}
}
