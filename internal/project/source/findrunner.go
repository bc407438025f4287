package source

import (
	"path"
	"regexp"
	"slices"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
)

var (
	// setupFile matches the files that say how a project is built, run and deployed.
	setupFile = regexp.MustCompile(`(?i)(^|/)(go\.mod|package\.json|pom\.xml|.*(make|docker|just|task)file.*|\.?env(\..*)?|` +
		`.*\.(ya?ml|sh|toml|tf|tfvars|hcl|gradle|kts|properties|mk|nix|env))$`)
	programFile = regexp.MustCompile(`(?i)migrat[^/]*(/[^/]*)?\.(go|ts|js|mjs|py|rs|rb|java|kt)$`)
	// readsUpFiles matches a program that picks the files which golang-migrate would.
	readsUpFiles = regexp.MustCompile(`\bup\\*\.sql\b`)
	cloudService = regexp.MustCompile(`(?m)^[^#\n]*(\w\.clickhouse\.cloud\b|resource\s+"clickhouse_service")`)
	sharedEngine = regexp.MustCompile(`(?i)\bengine\s*=?\s*Shared\w*MergeTree\b`)
	onCluster    = regexp.MustCompile(`(?i)\bon\s+cluster\b`)
)

// fileHolding names a file of some kind that matches a pattern, or gives "". It passes over tests, examples and others' code.
func (r *reader) fileHolding(kind, pattern *regexp.Regexp) string {
	for _, file := range r.tree.Under(".") {
		if kind.MatchString(file) && !asideFolder.MatchString(path.Dir(file)) && pattern.MatchString(r.peek(file).Text) {
			return file
		}
	}
	return ""
}

// findRunner gives the value of runner: that the repository shows, or "". The key covers every folder, so they must agree.
func findRunner(r *reader) string {
	histories := slices.DeleteFunc(slices.Clone(r.side.Histories), func(h migration.History) bool { return h.Tool.IsPlain() })
	if len(histories) == 0 {
		return ""
	}
	tool := histories[0].Tool
	if tool.UsedIn == nil || slices.ContainsFunc(histories, func(h migration.History) bool { return h.Tool != tool }) {
		return ""
	}
	isTemplate := func(f sqlFile) bool { return isGoTemplate(f.Text, nil) }
	loopsOverFiles := regexp.MustCompile(regexp.QuoteMeta(path.Base(histories[0].Folder)) + `/\*(\.up)?\.sql`)
	switch {
	case r.fileHolding(setupFile, tool.UsedIn) != "":
		if len(histories) < len(r.side.Histories) {
			return "" // the name would claim the plain folders too
		}
		return tool.Name
	case slices.ContainsFunc(r.files, isTemplate), r.fileHolding(programFile, readsUpFiles) != "",
		r.fileHolding(setupFile, loopsOverFiles) != "":
		return config.OwnRunner
	}
	return ""
}

// findCloud reports whether the repository shows that production is ClickHouse Cloud. A schema that is
// written for a cluster of its own is not taken for that, whatever else the project supports.
func findCloud(r *reader) bool {
	schemaHolds := func(pattern *regexp.Regexp) bool {
		return slices.ContainsFunc(r.files, func(f sqlFile) bool { return pattern.MatchString(f.Text) })
	}
	return !schemaHolds(onCluster) && (schemaHolds(sharedEngine) || r.fileHolding(setupFile, cloudService) != "")
}
