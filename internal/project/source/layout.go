package source

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
	"chgate/internal/sql/lex"
)

// decision is how a folder is read.
type decision struct {
	format *migration.Format // nil for a declared schema
	why    string
}

// decisions are by folder.
type decisions map[string]decision

// folder is the schema's files that share a folder.
type folder struct {
	migration.Folder
	decision
	listed string
}

func (r *reader) decide(f migration.Folder) decision {
	pinned := r.configFile + " says layout: " + string(r.config.Layout)
	if r.config.Layout == config.Declarative {
		return decision{why: pinned}
	}
	if format, why := migration.Detect(f); format != nil {
		return decision{format, why}
	}
	if r.config.Layout == config.Migrations {
		return decision{migration.Pinned, pinned}
	}
	found, why := migration.DetectNumbered(f)
	if found {
		return decision{migration.Numbered, why}
	}
	if r.changesEarlierFiles(f) {
		return decision{migration.Numbered, "numbered files that change what earlier ones create"}
	}
	return decision{why: why}
}

// changesEarlierFiles reports whether a numbered file acts on an object from one before it, or from one with no number.
func (r *reader) changesEarlierFiles(f migration.Folder) bool {
	numbered, others := migration.Numbered.Sort(f.Files)
	if len(numbered) == 0 {
		return false
	}
	created := r.outline(others...).created()
	for _, m := range numbered {
		o := r.outline(m.File)
		if o.actsOn(created) {
			return true
		}
		maps.Copy(created, o.created())
	}
	return false
}

// decideLayouts lets the base decide, so that a change cannot choose how it is judged. But CREATEs
// alone do not show a history: a change that only adds files to them may bring its first migration.
func decideLayouts(base, head *reader) decisions {
	decided := decisions{}
	before := map[string][]migration.File{}
	for _, f := range base.folders() {
		decided[f.Path], before[f.Path] = base.decide(f.Folder), f.Files
	}
	for _, f := range head.folders() {
		undecided := before[f.Path] != nil && decided[f.Path].format == nil && base.config.Layout == config.Auto
		if !undecided || len(f.Files) == len(before[f.Path]) {
			continue
		}
		if own := head.decide(f.Folder); own.format != nil && onlyAppends(own.format, before[f.Path], f.Files) {
			decided[f.Path] = own
		}
	}
	return decided
}

// onlyAppends reports whether the earlier files stay as they are, but for comments, and come before every new migration.
func onlyAppends(format *migration.Format, before, after []migration.File) bool {
	code := map[string]string{}
	for _, file := range after {
		code[file.Path] = lex.Code(file.Text).Key()
	}
	edited := slices.ContainsFunc(before, func(file migration.File) bool { return code[file.Path] != lex.Code(file.Text).Key() })
	old, _ := format.Sort(before)
	all, _ := format.Sort(after)
	return !edited && len(all) > len(old) && slices.EqualFunc(old, all[:len(old)], func(a, b migration.Migration) bool { return a.Key() == b.Key() })
}

// arrange sorts the side's files into histories and declared files.
func (r *reader) arrange(decided decisions) {
	folders := r.folders()
	for _, f := range folders {
		if _, known := decided[f.Path]; !known {
			decided[f.Path] = r.decide(f.Folder)
		}
		f.decision = decided[f.Path]
	}
	declared := map[string]string{} // why, by file
	for _, f := range joinSubfolders(folders) {
		others, why := f.Files, f.why
		if f.format != nil {
			if f.format.ByChangeset() {
				r.orderByChangelog(f)
			}
			history := migration.History{Folder: f.Path, Format: f.format}
			history.Migrations, others = f.format.Sort(f.Files)
			r.describe(&history, f.Summed)
			r.side.Histories = append(r.side.Histories, history)
			r.layouts = append(r.layouts, Layout{Path: f.Path, Kind: f.format.Name, Why: f.why})
			why = "some files beside the migrations are not named as migrations"
		}
		for _, file := range others {
			declared[file.Path] = why
		}
	}
	r.whyDeclared = declared
	for _, file := range r.files {
		_, isDeclared := declared[file.Path]
		isDump := func(h migration.History) bool { return h.IsDump(file.File) }
		if isDeclared && !migration.IsDown(file.Path) && !slices.ContainsFunc(r.side.Histories, isDump) {
			r.declared = append(r.declared, file.File)
		}
	}
}

// allLayouts adds, to the layouts of the histories, one for each path that has declared files.
func (r *reader) allLayouts() []Layout {
	layouts := slices.Clone(r.layouts)
	isDeclared, reported := setOf(pathsOf(r.declared)), map[string]bool{}
	for _, file := range r.files {
		role, why := r.roles[file.Path], r.whyDeclared[file.Path]
		if !isDeclared[file.Path] || role == ignored || role == bootstraps || reported[file.listed] {
			continue
		}
		if role == copies {
			why = "it declares what the migrations build, and is compared with them"
		}
		reported[file.listed] = true
		layouts = append(layouts, Layout{Path: file.listed, Kind: string(config.Declarative), Why: why})
	}
	return layouts
}

func (r *reader) folders() []*folder {
	var folders []*folder
	byPath := map[string]*folder{}
	for _, file := range r.files {
		dir := path.Dir(file.Path)
		if byPath[dir] == nil {
			summed := r.tree.Has(path.Join(dir, migration.AtlasSum))
			byPath[dir] = &folder{Folder: migration.Folder{Path: dir, Summed: summed}, listed: file.listed}
			folders = append(folders, byPath[dir])
		}
		byPath[dir].Files = append(byPath[dir].Files, file.File)
	}
	return folders
}

// joinSubfolders makes one history of the folders below a location, for a tool that reads them so.
func joinSubfolders(folders []*folder) []*folder {
	var joined []*folder
	byLocation := map[string]*folder{}
	for _, f := range folders {
		if f.format == nil || !f.format.SpansFolders() {
			joined = append(joined, f)
			continue
		}
		location := f.location()
		if first := byLocation[location]; first != nil {
			first.Files = append(first.Files, f.Files...)
			continue
		}
		f.Path, byLocation[location] = location, f
		joined = append(joined, f)
	}
	return joined
}

// location is the innermost folder named for migrations inside the schema path, or else that path.
// The whole tree is no location, since it may hold the histories of several services.
func (f *folder) location() string {
	for dir := f.Path; dir != "."; dir = path.Dir(dir) {
		if dir == f.listed || strings.Contains(strings.ToLower(path.Base(dir)), "migrat") {
			return dir
		}
	}
	return f.Path
}

var changelogName = regexp.MustCompile(`(?i)(changelog|master)[^/]*\.(xml|ya?ml|json)$`)

// orderByChangelog puts a folder's files in the order in which a Liquibase changelog in it, or just
// above it, names them. Those that it does not name come last, by name, as with includeAll.
func (r *reader) orderByChangelog(f *folder) {
	var changelog strings.Builder
	for _, file := range r.tree.Under(path.Dir(f.Path)) {
		if dir := path.Dir(file); (dir == f.Path || dir == path.Dir(f.Path)) && changelogName.MatchString(file) {
			text, _ := r.text(r.tree, file)
			changelog.WriteString(text)
		}
	}
	rank := map[string]int{}
	words := strings.FieldsFunc(changelog.String(), func(c rune) bool { return strings.ContainsRune("/\"' \n,{}", c) })
	for i, word := range slices.Backward(words) {
		rank[word] = i - len(words)
	}
	slices.SortStableFunc(f.Files, func(a, b migration.File) int { return rank[path.Base(a.Path)] - rank[path.Base(b.Path)] })
}

// describe adds what it takes to write the history's next file.
func (r *reader) describe(h *migration.History, summed bool) {
	if r.isBase {
		return
	}
	if n := len(h.Migrations); n > 0 {
		data, _ := r.tree.Read(h.Migrations[n-1].Path) // it has been read once
		h.Last = migration.File{Path: h.Migrations[n-1].Path, Text: string(data)}
	}
	if summed {
		h.Sum, _ = r.text(r.tree, path.Join(h.Folder, migration.AtlasSum))
	}
	for _, file := range r.tree.Under(h.Folder) {
		if path.Dir(file) != h.Folder {
			continue
		}
		h.Names = append(h.Names, path.Base(file))
		if summed && path.Ext(file) == ".sql" {
			data, _ := r.bytes(r.tree, file)
			h.Summed = append(h.Summed, migration.File{Path: file, Text: string(data)})
		}
	}
}
