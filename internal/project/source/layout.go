package source

import (
	"maps"
	"path"
	"slices"
	"strings"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// decision is how a folder is read.
type decision struct {
	tool *migration.Tool // nil for a declared schema
	why  string
}

// decisions are by folder.
type decisions map[string]decision

// folder is the schema's files that share a folder.
type folder struct {
	migration.Folder
	decision
	// listed is the schema path that brought its first file in.
	listed string
}

// decide lets runner: name the tool of a folder that holds migrations.
func (r *reader) decide(f migration.Folder) decision {
	guess := r.guess(f)
	if guess.tool == migration.Recorded {
		return guess // the key names the tool that was recorded
	}
	says := r.configFile + " says runner: " + r.config.Runner
	if named := migration.Named(r.config.Runner); named != nil && r.config.Layout != config.Declarative {
		// Files that only create tables pass for a declared schema. Where there is no other folder, the key means them.
		isOnlyFolder := len(f.Files) == len(r.files)
		if runs, _ := named.Sort(f); len(runs) > 0 && (guess.tool != nil || isOnlyFolder) {
			return decision{named, says}
		}
	}
	if guess.tool != nil && r.config.Runner == config.OwnRunner {
		return decision{guess.tool.WithOwnRunner(), guess.why + ", and " + says}
	}
	return guess
}

func (r *reader) guess(f migration.Folder) decision {
	pinned := r.configFile + " says layout: " + string(r.config.Layout)
	if r.config.Layout == config.Declarative {
		return decision{why: pinned}
	}
	if tool, why := migration.Detect(f); tool != nil {
		return decision{tool, why}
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
	numbered, others := migration.Numbered.Sort(f)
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
	before := map[string]migration.Folder{}
	for _, f := range base.folders() {
		decided[f.Path], before[f.Path] = base.decide(f.Folder), f.Folder
	}
	for _, f := range head.folders() {
		undecided := before[f.Path].Files != nil && decided[f.Path].tool == nil && base.config.Layout == config.Auto
		if !undecided || len(f.Files) == len(before[f.Path].Files) {
			continue
		}
		if own := head.decide(f.Folder); own.tool != nil && onlyAppends(own.tool, before[f.Path], f.Folder) {
			decided[f.Path] = own
		}
	}
	return decided
}

// onlyAppends reports whether the earlier files stay as they are, but for comments, and come before every new migration.
func onlyAppends(tool *migration.Tool, before, after migration.Folder) bool {
	code := map[string]string{}
	for _, file := range after.Files {
		code[file.Path] = lex.Code(file.Text).Key()
	}
	isEdited := func(file migration.File) bool { return code[file.Path] != lex.Code(file.Text).Key() }
	old, _ := tool.Sort(before)
	all, _ := tool.Sort(after)
	isSame := func(a, b migration.Migration) bool { return a.Key() == b.Key() }
	addsAtTheEnd := len(all) > len(old) && slices.EqualFunc(old, all[:len(old)], isSame)
	return addsAtTheEnd && !slices.ContainsFunc(before.Files, isEdited)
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
		if f.tool != nil {
			var history migration.History
			history, others = f.tool.Read(f.Folder)
			r.side.Histories = append(r.side.Histories, history)
			r.layouts = append(r.layouts, Layout{Path: f.Path, Kind: f.tool.Name, Why: f.why})
			why = "some files beside the migrations are not named as migrations"
		}
		for _, file := range others {
			declared[file.Path] = why
		}
	}
	r.setArchivesAside()
	r.orderHistories()
	r.whyDeclared = declared
	for _, file := range r.files {
		_, isDeclared := declared[file.Path]
		isDump := func(h migration.History) bool { return h.Tool.IsDump(file.File) }
		if isDeclared && !migration.IsDown(file.Path) && !slices.ContainsFunc(r.side.Histories, isDump) {
			r.declared = append(r.declared, file.File)
		}
	}
}

// orderHistories moves a history in front of an earlier one that cannot start without its tables.
func (r *reader) orderHistories() {
	histories := r.side.Histories
	builds := func(on, h migration.History) bool {
		own := r.outline(filesOf(h.Migrations)...)
		lacked, created := own.needed(), own.created()
		maps.DeleteFunc(lacked, func(name ddl.Name, _ bool) bool { return created[name] })
		return lacked.shared(r.tablesOf(on)) > 0
	}
	for i := 1; i < len(histories); i++ {
		later := histories[i]
		waitsForIt := func(h migration.History) bool { return builds(later, h) && !builds(h, later) }
		if first := slices.IndexFunc(histories[:i], waitsForIt); first >= 0 {
			copy(histories[first+1:i+1], histories[first:i])
			histories[first] = later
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
			byPath[dir] = &folder{Folder: migration.Folder{Path: dir, Tree: r.tree}, listed: file.listed}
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
		if f.tool == nil || !f.tool.SpansFolders {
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
