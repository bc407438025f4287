package adapt

import (
	"fmt"
	"slices"
	"strings"

	"chgate/internal/model/schema"
	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// alter leaves out the actions that the sandbox's object cannot take, and notes them in a copy of its record.
func (a *Adapter) alter(p *Prepared) {
	old := a.records[p.Name()]
	if old == nil {
		return
	}
	r := *old
	p.record = &r
	r.edits = append(slices.Clone(r.edits), p.Source)
	actions := p.Actions()
	var kept []string
	rewritten := false
	for _, action := range actions {
		text := a.action(p, action)
		rewritten = rewritten || text != action.String()
		if text != "" {
			kept = append(kept, text)
		}
	}
	switch {
	case len(kept) == 0 && len(actions) > 0:
		p.SyntaxOnly = true
	case rewritten:
		p.edits = nil
		p.replace(p.Body, strings.Join(kept, ", "))
	}
}

// action is what to run for one action of an ALTER, or empty.
func (a *Adapter) action(p *Prepared, action lex.Tokens) string {
	r := p.record
	switch {
	case r.declared.Kind == ddl.Database:
		if action.HasAt(0, "MODIFY", "COMMENT") {
			r.declared.Comment = action.At(2).Value()
		}
		return ""
	case isSettingsAction(action):
		return a.settingsAction(p, action)
	case action.HasAt(0, "MODIFY", "TTL"):
		var scratch Prepared
		own := lex.Code(action.String())
		r.destinations = scratch.defaultDestinations(own)
		return lex.Apply(action.String(), scratch.edits)
	case action.HasAt(0, "MODIFY", "QUERY"):
		r.query = ""
	case action.HasAt(0, "MODIFY", "SQL", "SECURITY"), action.HasAt(0, "MODIFY", "DEFINER"):
		r.declared.Security = action.From(1).String()
		return ""
	case action.HasAt(0, "RENAME", "COLUMN"):
		to := action.Find("TO")
		rename := schema.ColumnRename{From: action.At(to - 1).Value(), To: action.At(to + 1).Value()}
		r.renamedColumns = append(slices.Clone(r.renamedColumns), rename)
	case action.At(0).Is("FETCH", "FREEZE", "UNFREEZE"), action.At(0).Is("MOVE") && action.Find("TO", "TABLE") < 0:
		// These concern disks, backups and other replicas.
		return ""
	}
	if t := a.resolve(r); t != nil && !a.runsAsItself(r) {
		isComment := action.HasAt(0, "MODIFY", "COMMENT") || action.HasAt(0, "COMMENT", "COLUMN")
		if !isComment || !t.AltersComments() {
			p.Refusal = fmt.Sprintf("The %s engine has no %s.", t.Engine.Name(), strings.ToUpper(action[:min(2, len(action))].String()))
		}
	}
	return action.String()
}

// runsAsItself reports whether a stream table has its own engine in the sandbox, so that the server can judge an ALTER of it.
func (a *Adapter) runsAsItself(r *record) bool { return r.consumer != nil && !r.consumer.StandIn }

func isSettingsAction(action lex.Tokens) bool {
	return action.At(0).Is("MODIFY", "RESET") && action.At(1).Is("SETTING")
}

// settingsOf lists what a MODIFY SETTING sets. Those of a RESET SETTING have no values.
func settingsOf(action lex.Tokens) ddl.Settings {
	list := action.From(2)
	if end := list.Find("SETTINGS"); end >= 0 {
		list = list[:end]
	}
	settings := ddl.ParseSettings(list)
	if action.At(0).Is("RESET") {
		for i := range settings {
			settings[i].SQL = ""
		}
	}
	return settings
}

// settingsText is an action with other settings in the place of its own, or empty if there are none.
func settingsText(action lex.Tokens, settings ddl.Settings) string {
	if len(settings) == 0 {
		return ""
	}
	if action.At(0).Is("MODIFY") {
		return "MODIFY SETTING " + settings.String()
	}
	var names []string
	for _, setting := range settings {
		names = append(names, lex.Ident(setting.Name))
	}
	return "RESET SETTING " + strings.Join(names, ", ")
}

func (a *Adapter) settingsAction(p *Prepared, action lex.Tokens) string {
	r := p.record
	before := a.resolve(r)
	var kept ddl.Settings
	for _, setting := range settingsOf(action) {
		same := func(name string) bool { return name == setting.Name }
		if before != nil {
			same = func(name string) bool { return before.Canonical(name) == before.Canonical(setting.Name) }
		}
		switch {
		case before == nil && !r.keepKeys && !deploymentSetting.MatchString(setting.Name):
			kept = append(kept, setting)
		case action.At(0).Is("RESET"):
			r.settings = r.settings.Without(same)
		default:
			r.settings = append(r.settings.Without(same), setting)
		}
	}
	if before != nil {
		return a.streamSettingsAction(p, before, action)
	}
	return settingsText(action, kept)
}

func (a *Adapter) streamSettingsAction(p *Prepared, before *stream.Table, action lex.Tokens) string {
	r, after := p.record, a.resolve(p.record)
	changed := stream.Differing(before, after)
	isRealQueue := a.runsAsItself(r) && r.consumer.Transport == Bucket
	switch {
	case a.opts.Mode == Idle && a.runsAsItself(r) && !isRealQueue:
		return settingsText(action, inert(settingsOf(action)))
	case a.opts.Mode == Idle && isRealQueue && slices.Contains(changed, "buckets"):
		// Whether the number of buckets may change depends on the table's views, which its twin lacks.
		isOther := func(name string) bool { return before.Canonical(name) != "buckets" }
		return settingsText(action, inert(settingsOf(action)).Without(isOther))
	case a.opts.Mode == Idle && a.canAsk(before), slices.Equal(changed, []string{"buckets"}) && before.Get("mode") == "ordered":
		// Nothing is refused by rule here: the run in Idle mode asks the server.
	case before.Engine.Way(before, after, changed) != stream.Alter:
		p.Refusal = fmt.Sprintf("The %s engine cannot change '%s' in place.", before.Engine.Name(), action.At(2).Value())
	}
	// A real queue takes a real ALTER, so that the rehearsal shows what that does to its position.
	if isRealQueue {
		return "MODIFY SETTING polling_backoff_ms = 1"
	}
	return ""
}
