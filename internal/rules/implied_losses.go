package rules

import (
	"slices"
	"strings"

	"chgate/internal/model/diff"
	"chgate/internal/model/schema"
	"chgate/internal/model/step"
	"chgate/internal/model/timeline"
	"chgate/internal/rows/generate"
	"chgate/internal/rows/survival"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// impliedLosses judges the tables that could not be seeded or run by their steps, and by how their definitions differ.
func impliedLosses(p *Pass) []survival.Loss {
	var losses []survival.Loss
	for _, tracked := range p.Timeline.Tables() {
		table := tracked.Base
		if table == nil || !tracked.MayStore() {
			continue
		}
		if slices.Contains(p.Evidence.Stored.Surveyed, tracked.Was) {
			losses = append(losses, unseenExpiry(p, table, tracked)...)
			continue
		}
		own := survival.Implied(tracked)
		add := func(kind survival.Kind, columns ...string) {
			isKnown := func(loss survival.Loss) bool { return loss.Kind == kind && slices.Equal(loss.Columns, columns) }
			if !slices.ContainsFunc(own, isKnown) {
				own = append(own, survival.Loss{Table: tracked.Was, Holder: tracked.Name, Step: p.lastStepOn(tracked.Was),
					Kind:    kind,
					Columns: columns})
			}
		}
		change, changed := p.diffOf(tracked.Was)
		if changed && change.After == nil {
			add(survival.RowsDeleted)
		}
		for _, d := range change.Of(diff.ColumnDropped) {
			if column, _ := table.Column(d.Name); column.Stored() {
				add(survival.ValuesDeleted, d.Name)
			}
		}
		for _, d := range change.Of(diff.TTL) {
			if deletes(d.After) && (!deletes(d.Before) || generate.Retention(d.After) < generate.Retention(d.Before)) {
				add(survival.RowsExpired)
			}
		}
		losses = append(losses, own...)
	}
	return losses
}

func deletes(ttl string) bool { return ddl.Expired(ttl, "now()") != "" }

// unseenExpiry judges a new TTL that no seeded row was past. It still deletes rows that the base keeps if the base has none,
// if it goes by a column that the seeds could not fill, or if it has a shorter rule for rows that no seed was among.
func unseenExpiry(p *Pass, before *schema.Object, tracked *timeline.Table) []survival.Loss {
	after, set := p.Head.Get(tracked.Name), tracked.With(step.Expires)
	isMeasured := slices.ContainsFunc(lossesOf(p, survival.RowsExpired), func(loss survival.Loss) bool {
		return loss.Table == tracked.Was
	})
	if after == nil || len(set) == 0 || isMeasured || !deletes(after.TTL) || len(tracked.With(step.Drops)) > 0 {
		return nil
	}
	isUnseen := func(name string) bool {
		_, had := before.Column(after.FormerColumn(name))
		// Every stored row reads a constant default alike, so the seeds have shown what comes of it.
		column, _ := after.Column(name)
		return !had && len(after.ColumnsIn(column.Default)) > 0
	}
	deletesUnseen := func(rule lex.Tokens) bool {
		where := rule.Find("WHERE")
		switch {
		case !deletes(rule.String()) || strings.Contains(before.TTL, rule.String()):
			return false
		case where < 0:
			return slices.ContainsFunc(after.ColumnsIn(rule.String()), isUnseen)
		}
		return !strings.Contains(before.TTL, rule[where:].String()) &&
			generate.Retention(rule[:where].String()) < generate.Retention(before.TTL)
	}
	if deletes(before.TTL) && !slices.ContainsFunc(lex.Code(after.TTL).List(), deletesUnseen) {
		return nil
	}
	return []survival.Loss{{Table: tracked.Was, Holder: tracked.Name, Step: set[len(set)-1].Step, Kind: survival.RowsExpired}}
}
