package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/engine/deploy"
	"chgate/internal/lists"
	"chgate/internal/model/cluster"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/project/config"
	"chgate/internal/project/production"
	"chgate/internal/project/source"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/trace"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/imitate"
	"chgate/internal/sql/lex"
)

var applyFailed = &Rule{
	Name: "apply-failed", Level: config.Error,
	Summary:           "The server refuses a statement, or cannot read a table after it",
	judgesText:        true,
	stopsPipeline:     true,
	offersNoAllowLine: true,
	find: allOf(
		sandboxRefusals, refusedMidMutation, refusedAtExtremes, parsedText, clusterRefusals, tooLargeToDrop,
	),
}

// sandboxRefusals finds the statements that the sandbox refused, on empty tables or on the seeded rows.
func sandboxRefusals(p *Pass) []Finding {
	var findings []Finding
	for _, relaxed := range p.Evidence.Steps.Relaxed {
		if !p.Steps[relaxed.Step].IsWritten() {
			findings = append(findings, needsRelaxedChecks(p, relaxed))
		}
	}
	for i, fault := range p.HeadFaults {
		isReportedAtPlan := fault.Tolerated && anyOn(findings, fault.Object)
		if !followsFromAnotherFault(p, i) && !isReportedAtPlan && len(fault.Lacks) == 0 {
			findings = append(findings, refusedStatement(p, fault))
		}
	}
	for _, failure := range p.Evidence.Failures {
		if dependsOnRows(p, failure) {
			f := p.atStep(p.Steps[failure.Step].Object, failure.Step)
			refuses := fmt.Sprintf("the server refuses %s", p.Steps[failure.Step])
			f.Consequence, f.otherNodeConsequence = refuses+" once the tables hold rows", refuses
			f.quoteServer(failure.Reason())
			f.Fix = "Convert the values that do not fit first, " +
				"or add a new column and fill it with a function that cannot fail, such as toUInt64OrZero."
			if failure.Unreadable {
				blameUnreadable(&f, p.Steps[failure.Step])
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// blameUnreadable rewords a finding on a step that the server took, and after which it could not read the rows.
func blameUnreadable(f *Finding, s step.Step) {
	f.Consequence, f.otherNodeConsequence = fmt.Sprintf("%s can no longer be read in full", s.Object), ""
	f.Cause = fmt.Sprintf("The server accepts %s, so the migration counts as done. Queries and merges fail afterwards.", s)
	f.Fix = "Correct the type that the error names. A state of an aggregate function takes no LowCardinality argument."
	if !strings.Contains(f.Measured, "AggregateFunction(") {
		f.Fix = "Choose a type that every stored value fits, or put the new values in a new column."
	}
}

func refusedStatement(p *Pass, fault deploy.Fault) Finding {
	f := Finding{
		Object: fault.Object, Place: fault.Place, Measured: fault.Message, allowSites: []source.Statement{fault.Statement},
		Consequence: "the server refuses the statement", Fix: "Correct the statement.",
		Preexisting: isPreexistingFault(p, fault),
	}
	if fault.Object != (ddl.Name{}) {
		f.Consequence += " on " + fault.Object.String()
	}
	if fault.Inferred {
		f.Measured, f.Cause = "", fault.Message
	}
	o := p.Base.Get(fault.Object)
	isStream := o != nil && o.Stream != nil
	switch {
	case fault.Machine:
		f.Doubtful = true
		f.Consequence = fmt.Sprintf("the sandbox refuses the statement on %s, and a server with more cores may take it",
			fault.Object)
		f.Fix = "Check the number of cores in production. SET kafka_disable_num_consumers_limit = 1 lifts the limit."
	case fault.Tolerated:
		f.Cause = sentences(f.Cause, "The base has the same fault. It was applied with the strict checks off.")
		f.Fix = "Correct it before the object is next created."
	case f.Preexisting:
		f.Cause = sentences(f.Cause, "The base has the same fault.")
	case imitate.Refused(&fault.Refusal):
		f.Fix = "Do without it. If production does not run that version, list those that it does under clickhouse: in " +
			p.Source.ConfigFile + "."
	case isStream && !fault.IsSyntax() && fault.Step.Stmt.Verb == ddl.Alter:
		f.Fix = fmt.Sprintf("The %s engine has no ALTER for this. "+
			"Replace the table: DROP TABLE %s SYNC with its views left attached, alter the targets, "+
			"and create it last. If a view changes too, change it while an ENGINE = Null table holds the name.",
			o.Engine.Name, o.Name.SQL())
	case isStream && strings.Contains(fault.Message, "(METADATA_MISMATCH)"):
		f.Fix = "A table on the same keeper_path must have the same columns, format and mode. " +
			"Give the new one its own keeper_path and a new prefix."
	case detachedSource(p, fault.Step) != ddl.Name{}:
		f.Fix = fmt.Sprintf("A view cannot be created or changed while its source is detached. "+
			"Drop %s instead, change the views while an ENGINE = Null table holds its name, and create it last.",
			detachedSource(p, fault.Step))
	case fault.IsMissingObject() && needsUnknownObject(p, fault):
		f.Fix = "Correct the name. If something else creates that object, declare it under baseline: in " +
			p.Source.ConfigFile + "."
	case strings.Contains(fault.Message, "Invalid key size") && strings.Contains(fault.Message, "'${"):
		f.Fix = "The key is a variable with no value. Give it a made-up one of the right length, under vars: in " +
			p.Source.ConfigFile + "."
	case strings.Contains(fault.Message, "doesn't support DEFAULT"):
		f.Fix = "Put the default in the view, or on the column of the target table."
	case strings.Contains(fault.Message, "kafka_auto_offset_reset"):
		f.Fix = "Set auto_offset_reset in the <kafka> section of the server's configuration. It is not a table setting."
	}
	return f
}

// needsUnknownObject reports whether a statement uses an object that neither side has, and that is not the server's own.
func needsUnknownObject(p *Pass, fault deploy.Fault) bool {
	return slices.ContainsFunc(fault.Step.Stmt.Needs(fault.Statement.Database), func(name ddl.Name) bool {
		return name.Database != "system" && p.Base.Get(name) == nil && p.Head.Get(name) == nil
	})
}

// detachedSource is the table that a statement reads and that the migrations have left detached by then, if there is one.
func detachedSource(p *Pass, refused step.Step) (name ddl.Name) {
	for _, s := range p.Steps {
		switch {
		case s.Source.Place == refused.Source.Place:
			return name
		case s.Does(step.Detaches) && s.Object != refused.Object && mentions(refused, s.Object):
			name = s.Object
		case s.Does(step.Attaches) && s.Object == name:
			name = ddl.Name{}
		}
	}
	return ddl.Name{}
}

// isPreexistingFault reports whether the base has a fault too. A new migration also counts if it mentions an object
// that is missing because the base's statement for it is refused.
func isPreexistingFault(p *Pass, fault deploy.Fault) bool {
	return slices.ContainsFunc(p.BaseFaults, func(old deploy.Fault) bool {
		isAnotherMigration := fault.Statement.Migration && fault.Statement.Place != old.Statement.Place && !fault.Tolerated
		if !isAnotherMigration {
			return old.Object == fault.Object && old.Code == fault.Code
		}
		isMissing := p.Head.Get(old.Object) == nil || p.Head.Get(old.Object).Refused
		return !old.Tolerated && isMissing && mentions(fault.Step, old.Object)
	})
}

// followsFromAnotherFault reports whether a statement is refused only because another one was.
func followsFromAnotherFault(p *Pass, index int) bool {
	fault := p.HeadFaults[index]
	if fault.IsSyntax() {
		return false
	}
	for i, other := range p.HeadFaults {
		if i == index || other.Tolerated || !lists.Overlap(other.Step.Objects(), fault.Step.Mentions()) {
			continue
		}
		// An old fault does not excuse a new migration that fails for a reason of its own.
		if fault.Statement.Migration && isPreexistingFault(p, other) && !isPreexistingFault(p, fault) {
			continue
		}
		// Declarations run in any order, so one can follow from a later one. Where each needs the other, the first
		// is the cause.
		isMutual := other.Object == fault.Object || mentions(other.Step, fault.Object) && !other.IsSyntax()
		if orderDecides := fault.Statement.Migration || isMutual; !orderDecides || i < index {
			return true
		}
	}
	return false
}

// dependsOnRows reports whether a step failed for a reason that lies in the change, and not in chgate's plan for it.
func dependsOnRows(p *Pass, failure trace.Failure) bool {
	s := p.Steps[failure.Step]
	return s.IsWritten() || failure.IsMutation() || s.Does(step.Copies)
}

// needsRelaxedChecks is a step of the plan that repeats a deployed definition, which the server no longer takes as it stands.
func needsRelaxedChecks(p *Pass, relaxed trace.Failure) Finding {
	f := p.atStep(p.Steps[relaxed.Step].Object, relaxed.Step)
	f.Consequence = fmt.Sprintf("the server refuses %s, a step of the plan", p.Steps[relaxed.Step])
	f.Measured = relaxed.Message
	f.Cause = "The deployed object has the same fault, and the plan has to create it again."
	f.Fix = fmt.Sprintf("Correct the definition. If production allows it, put the SET before the statement, "+
		"or the setting under settings: in %s.", p.Source.ConfigFile)
	return f
}

// tooLargeToDrop finds the statements that the sandbox runs, and that production refuses for the size of what they drop.
func tooLargeToDrop(p *Pass) []Finding {
	var findings []Finding
	for i, sizes := range stepsWithSizes(p) {
		for _, e := range p.Steps[i].With(step.Drops, step.DeletesRows) {
			for _, table := range p.Timeline.Within(e.Object, i) {
				if rows, holds := sizes[table]; holds && rows.origin.IsMergeTree() {
					findings = append(findings, overDropLimit(p, timeline.StepEffect{Step: i, Effect: e}, table, rows)...)
				}
			}
		}
	}
	return findings
}

// overDropLimit is the finding on one drop of a table's rows or partitions, if they are larger than the server allows.
func overDropLimit(p *Pass, drop timeline.StepEffect, table *timeline.Table, rows surveyedRows) []Finding {
	s, what := p.Steps[drop.Step], "it holds"
	setting, limit := "max_table_size_to_drop", p.Survey.TableDropLimit
	switch {
	case drop.Action == step.DropPartition:
		setting, limit = "max_partition_size_to_drop", p.Survey.PartitionDropLimit
		if !strings.EqualFold(drop.Partition, "ALL") {
			rows, what = rows.onePartition(), "a partition of it holds"
		}
	case drop.Partial:
		return nil
	}
	allowed := dropLimit(p, s, setting, limit)
	if allowed == 0 || rows.nodeBytes <= allowed {
		return nil
	}
	f, refuses, size := p.atStep(rows.origin.Name, drop.Step), "refuses", production.Bytes(rows.nodeBytes)
	f.Doubtful, f.ranInSandbox = rows.estimated, true
	if rows.estimated {
		refuses, size = "may refuse", "about "+size
	}
	f.Consequence = fmt.Sprintf("production %s to drop the rows of %s, which are too large", refuses, table.NameAt(drop.Step))
	f.Cause = fmt.Sprintf("At %s %s %s on one node, and %s is %s.", s, what, size, setting, production.Bytes(allowed))
	switch {
	case s.Stmt.Verb == ddl.Create:
		f.Fix = fmt.Sprintf("Drop the table first, with SETTINGS %s = 0.", setting)
	case s.IsWritten():
		f.Fix = fmt.Sprintf("End the statement with SETTINGS %s = 0.", setting)
	default:
		f.Fix = fmt.Sprintf("Run that step with SETTINGS %s = 0 at its end.", setting)
	}
	return []Finding{f}
}

// dropLimit is the most bytes that a step may drop, or 0 for any number.
func dropLimit(p *Pass, s step.Step, setting string, ofServer production.Count) uint64 {
	if limit, err := strconv.ParseFloat(s.Setting(setting, p.Source.Head.Server), 64); err == nil {
		return uint64(min(max(limit, 0), 1<<62))
	}
	if ofServer.Known {
		return ofServer.N
	}
	return production.DefaultDropLimit
}

// clusterRefusals are the steps that the sandbox's one node takes, and that a cluster refuses.
func clusterRefusals(p *Pass) []Finding {
	var findings []Finding
	catalog := p.catalog()
	for i, s := range p.Steps {
		refusal := catalog.Run(s)
		if refusal == nil {
			refusal = keylessInsert(p, catalog, s)
		}
		if refusal != nil && s.Origin != step.Simulated {
			f := p.atStep(s.Object, i)
			f.Consequence = fmt.Sprintf("the server refuses the statement on %s: %s", s.Object, refusal.Reason)
			f.Cause, f.Fix = refusal.Cause, refusal.Fix
			findings = append(findings, f)
		}
	}
	return findings
}

// keylessInsert refuses an INSERT into a Distributed table that cannot choose a shard.
func keylessInsert(p *Pass, catalog *cluster.Catalog, s step.Step) *cluster.Refusal {
	if !s.Does(step.Inserts, step.Copies) || !catalog.CannotRoute(s) || p.otherNode().Role != cluster.Shard {
		return nil
	}
	return &cluster.Refusal{
		Reason: "a Distributed table with several shards and no sharding key takes no INSERT",
		Fix:    "Give its engine a sharding key as the fourth argument.",
	}
}

func refusedMidMutation(p *Pass) []Finding {
	var findings []Finding
	for _, pair := range p.Evidence.Stored.Unawaited {
		if pair.Refusal == "" {
			continue
		}
		f := p.atStep(pair.Table, pair.Step)
		f.Consequence = fmt.Sprintf("the server refuses %s while a mutation is under way", p.Steps[pair.Step])
		f.Cause = fmt.Sprintf("%s returns at once, and does its work in the background.", p.Steps[pair.Mutation])
		f.Measured, f.Fix = pair.Refusal, fmt.Sprintf(waitForMutation, p.Steps[pair.Mutation])
		findings = append(findings, f)
	}
	return findings
}

func refusedAtExtremes(p *Pass) []Finding {
	var findings []Finding
	for _, failure := range p.Evidence.Stored.Extremes {
		s := p.Steps[failure.Step]
		f := p.atStep(s.Object, failure.Step)
		f.Consequence = fmt.Sprintf("the server refuses %s if a row holds values at the very edge of their types", s)
		if e := failure.Extreme; e.Column != "" {
			f.Consequence = fmt.Sprintf("the server refuses %s if %s.%s holds %s", s, e.Table, e.Column, show(e.Value))
		}
		if failure.Unreadable {
			f.Consequence = fmt.Sprintf("after %s, a row with a value at the very edge of its type cannot be read", s)
		}
		f.Cause, f.Measured, f.Doubtful = "It runs on every ordinary row.", failure.Reason(), true
		f.Fix = "Check that production holds no such value, or use a function that cannot fail."
		findings = append(findings, f)
	}
	return findings
}

// parsedText finds the steps that parse stored text. The made-up rows were built to parse, so nothing shows that all do.
func parsedText(p *Pass) []Finding {
	var findings []Finding
	parsed := lists.Where(generate.GivensOf(p.Change), func(g generate.Given) bool { return g.ParsesAs != nil })
	for _, givens := range groupBy(parsed, func(g generate.Given) int { return g.Step }) {
		first := givens[0]
		var columns, tests []string
		for _, g := range givens {
			columns = append(columns, g.Table.String()+"."+g.Column)
			if g.Table == first.Table {
				tests = append(tests, fmt.Sprintf("accurateCastOrNull(%s, %s) IS NULL",
					lex.Ident(g.Column), lex.Quote(g.ParsesAs.SQL)))
			}
		}
		f := p.atStep(first.Table, first.Step)
		f.Consequence = fmt.Sprintf("%s stops halfway if any stored text of %s does not parse", p.Steps[first.Step], fewOf(columns))
		f.Cause, f.Doubtful = "It was rehearsed on text that does. What production holds is not in the repository.", true
		f.Fix = fmt.Sprintf("Check that SELECT count() FROM %s WHERE %s gives 0.", first.Table.SQL(), strings.Join(tests, " OR "))
		findings = append(findings, f)
	}
	return findings
}
