package source

import (
	"path"
	"slices"
	"strings"

	"chgate/internal/project/migration"
	"chgate/internal/sql/lex"
)

// pairing says which migration of the base each of the head's is. Its maps go by Migration.Key.
type pairing struct {
	tool     *migration.Tool
	partners map[string]migration.Migration
	// kept are the base's migrations that have a partner.
	kept map[string]bool
	// sharedVersion are those of them that shared a version with one that stays where it was.
	sharedVersion map[string]bool
	// recorded are the identities that a server at the base remembers, and latest is the last that it ran.
	recorded map[string]bool
	latest   migration.Migration
	// latestStays is set if the head still has a migration with the version of latest.
	latestStays bool
}

// pair goes by name first, since two files may share a version. Content comes before the version,
// so that a file with a new number is not taken for an edit of the one that had the number.
func (c *comparison) pair(tool *migration.Tool, before, after []migration.Migration) pairing {
	p := pairing{
		tool: tool, partners: map[string]migration.Migration{},
		kept: map[string]bool{}, sharedVersion: map[string]bool{}, recorded: map[string]bool{},
	}
	p.match(before, after, migration.Migration.Key, migration.Migration.Key)
	name := func(m migration.Migration) string { return path.Base(m.Path) + "::" + m.ID }
	p.match(before, after, name, name)
	stays := map[string]bool{}
	for _, m := range p.partners {
		stays[tool.VersionKey(m)] = true
	}
	for _, m := range before {
		p.recorded[tool.Identity(m)] = true
		p.sharedVersion[m.Key()] = !p.kept[m.Key()] && stays[tool.VersionKey(m)]
		if m.Version != "" {
			p.latest = m
		}
	}
	hasLatestVersion := func(m migration.Migration) bool { return tool.VersionKey(m) == tool.VersionKey(p.latest) }
	p.latestStays = slices.ContainsFunc(after, hasLatestVersion)
	p.match(before, after, c.base.content, c.head.content)
	p.match(before, after, func(m migration.Migration) string {
		if !p.sharedVersion[m.Key()] {
			return ""
		}
		return description(m)
	}, description)
	p.match(before, after, tool.Identity, tool.Identity)
	return p
}

// match pairs the migrations that are still free, and that have the same key. An empty key matches none.
func (p *pairing) match(before, after []migration.Migration, keyBefore, keyAfter func(migration.Migration) string) {
	free := map[string][]migration.Migration{}
	for _, m := range before {
		if !p.kept[m.Key()] {
			key := keyBefore(m)
			free[key] = append(free[key], m)
		}
	}
	for _, m := range after {
		if _, paired := p.partners[m.Key()]; paired || len(free) == 0 {
			continue
		}
		if key := keyAfter(m); key != "" && len(free[key]) > 0 {
			old := free[key][0]
			p.partners[m.Key()], p.kept[old.Key()], free[key] = old, true, free[key][1:]
		}
	}
}

// content is a migration's statements as written, without comments and spacing.
func (r *reader) content(m migration.Migration) string {
	var out strings.Builder
	for _, p := range r.scripts[m.Key()].pieces {
		out.WriteString(lex.Code(p.text).Key() + ";")
	}
	return out.String()
}

// description is a file's name after its version.
func description(m migration.Migration) string {
	_, rest, _ := strings.Cut(path.Base(m.Path), m.Version)
	return rest
}

// breaksOldServers reports whether a server at the base would take a renumbered migration for
// one to run, or would be left at a version that the history no longer has.
func (p pairing) breaksOldServers(m migration.Migration) bool {
	isBehindServers := p.tool.KeepsOnlyLatest && p.tool.Compare(m, p.latest) < 0
	runsAgain := !isBehindServers && !p.recorded[p.tool.Identity(m)]
	return runsAgain || !p.latestStays
}

// misordered finds the new migrations that sort before one that stays, or that repeat a version.
func (p pairing) misordered(after []migration.Migration) map[string]Misorder {
	isNew := func(m migration.Migration) bool {
		old, found := p.partners[m.Key()]
		return !found || p.sharedVersion[old.Key()] && p.tool.Identity(old) != p.tool.Identity(m)
	}
	versions := map[string]string{} // a file of the head, by version
	// newest is the last migration that both sides have: under true among those with no version, which sort apart.
	newest := map[bool]migration.Migration{}
	for _, m := range after {
		if !isNew(m) && !m.Repeatable {
			versions[p.tool.VersionKey(m)], newest[m.Version == ""] = m.Path, m
		}
	}
	found := map[string]Misorder{}
	for _, m := range after {
		if !isNew(m) {
			continue
		}
		version := p.tool.VersionKey(m)
		if other, repeats := versions[version]; repeats {
			found[m.Key()] = Misorder{File: m.Path, Line: m.Line, Other: other, Repeats: true, Tool: p.tool}
		} else if last, ran := newest[m.Version == ""]; ran && !m.Repeatable && p.tool.Compare(m, last) < 0 {
			found[m.Key()] = Misorder{File: m.Path, Other: last.Path, Tool: p.tool}
		}
		versions[version] = m.Path
	}
	return found
}
