package plan

import (
	"chgate/internal/model/diff"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/report"
)

func (p *planner) alterDatabase(c diff.Change) {
	o := c.After
	if c.Class == report.Rebuild || c.Has(diff.Setting, diff.Cluster) {
		p.manual(o, "No ALTER makes this change to the database %s. "+
			"Create a new database, move its tables there with RENAME TABLE, and swap the two names.", o.Name)
	}
	if c.Has(diff.Comment) {
		p.add(o, "", on("ALTER DATABASE", o)+" MODIFY COMMENT "+lex.Quote(o.Comment))
	}
}

func (p *planner) collection(c diff.Change) {
	o := c.After
	if c.Before == nil {
		p.add(o, "", o.SQL())
		return
	}
	changed := o.Settings.Without(func(name string) bool {
		return ddl.SameValue(c.Before.Settings.Get(name), o.Settings.Get(name))
	})
	if len(changed) > 0 {
		p.add(o, "A table sees the new values when it next loads.", on("ALTER NAMED COLLECTION", o)+" SET "+changed.String())
	}
	for _, d := range c.Of(diff.Setting) {
		if d.After == "" && changed.Get(d.Name) == "" {
			p.add(o, "", on("ALTER NAMED COLLECTION", o)+" DELETE "+lex.Ident(d.Name))
		}
	}
}
