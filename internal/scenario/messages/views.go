package messages

import (
	"maps"
	"regexp"
	"slices"

	"chgate/internal/model/change"
	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Views is what a pipeline's materialized views do with a block, and how the change alters that.
type Views struct {
	// Bystanders are left out of the traffic, since the server plans every view again for each block. See Change.Bystanders.
	Bystanders []ddl.Name
	// Aggregate says that some other view, on either side, combines the rows of a block.
	Aggregate bool
	// Chained says that a view may depend on how another writes its rows: it aggregates those, or looks any up.
	Chained bool
	// Changed says that a sink of the base gets its rows from another query.
	Changed bool
	// PickOtherRows says that such a query makes other rows or groups of the same block, and Regroup that it aggregates too.
	PickOtherRows, Regroup bool
	// MayVary says that messages could store other values when they are sent a second time.
	MayVary bool
}

// manyBystanders is the number from which it is quicker to detach them than to run them.
const manyBystanders = 3

// viewsOf describes the views of one pipeline.
func viewsOf(c *change.Change, pipeline scope.Pipeline) Views {
	var views Views
	if bystanders := c.Bystanders(pipeline); len(bystanders) >= manyBystanders {
		views.Bystanders = bystanders
	}
	for _, o := range c.Without(views.Bystanders).ObjectsIn(pipeline) {
		views.MayVary, views.Chained = views.MayVary || o.LooksUp() || callsVarying(o), views.Chained || o.LooksUp()
		if o.IsMaterializedView() && o.Refresh == "" && o.View.PerBlock() {
			above := slices.Concat(c.Base.Upstream(o.Name), c.Head.Upstream(o.Name))
			views.Aggregate, views.Chained = true, views.Chained || slices.ContainsFunc(above, (*schema.Object).IsMaterializedView)
		}
	}
	for _, d := range c.DiffIn(pipeline) {
		if d.After == nil || d.After.Kind != ddl.MaterializedView || d.Before == nil && c.Base.Get(d.After.Target) == nil {
			continue
		}
		after := d.After.View
		picksOthers, aggregates := true, after.PerBlock()
		if d.Before != nil {
			before := d.Before.View
			picksOthers = !before.PicksSameRows(after) || !slices.Equal(before.GroupBy, after.GroupBy)
			aggregates = aggregates || before.PerBlock()
		}
		views.Changed = true
		views.PickOtherRows = views.PickOtherRows || picksOthers
		views.Regroup = views.Regroup || picksOthers && aggregates
	}
	return views
}

// varying matches the functions whose result differs from call to call, but for those that the sandbox freezes.
var varying = regexp.MustCompile(`(?i)^(generate|rand|fuzz|shuffle|\w+(Shuffle|Sample)|` +
	`rowNumber|block|uptime|\w*queryID|\w*queryStartTime|dictGet|joinGet)`)

func callsVarying(o *schema.Object) bool {
	tokens, called := lex.Code(o.SQL()), map[string]bool{}
	for i, token := range tokens {
		if token.Kind == lex.Word && tokens.At(i+1).Is("(") {
			called[token.Text] = true
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(called)), varying.MatchString)
}
