package migration

import (
	"path"
	"regexp"
	"strings"
)

// clickhouseMigrations stands for two tools of one name, on npm and on PyPI. Both run plain numbered files, and
// refuse the same edits. How they cut a file differs between their versions, and is not checked.
var clickhouseMigrations = &Tool{
	Name:   "clickhouse-migrations",
	Ledger: []string{"_migrations", "schema_versions"},
	Detect: detectByManifest,
	Order:  Order{file: numberedName, FillsGaps: true},
	Verify: checksums{
		covered: Migration.AsSaved,
		edited: advice{
			"clickhouse-migrations keeps a checksum of each file that it has run, with its comments and spacing",
			restoreTheFile,
		},
		misses:  func(Migration, History) bool { return true },
		removed: advice{"clickhouse-migrations requires a file for each migration that it has run", "Restore the file"},
	}.verify,
	Write: writePlain,
}

var (
	// dependencyOn has, for each kind of manifest, how it names the tool as a dependency.
	dependencyOn = []struct {
		manifest string
		pattern  *regexp.Regexp
	}{
		{"package.json", regexp.MustCompile(`"clickhouse-migrations"\s*:|[" ]clickhouse-migrations(@\S+)? migrate`)},
		{"requirements.txt", regexp.MustCompile(`(?m)^clickhouse[-_]migrations\s*([=<>~!;#\[]|$)`)},
		{"pyproject.toml", regexp.MustCompile(`(?m)^clickhouse[-_]migrations\s*=|"clickhouse[-_]migrations\s*[<>~!=\[]`)},
	}
	folderFlag   = regexp.MustCompile(`--migrations-(?:home|dir)[= ]+([^\s"'\\]+)`)
	numberedName = regexp.MustCompile(`^(\d+)_.*\.sql$`)
)

// detectByManifest looks for the tool among the dependencies of the projects that hold the folder,
// since its files bear no mark. A script that names the tool's folder settles which one that is.
func detectByManifest(folder Folder) string {
	if detectByName(numberedName, "numbered")(folder) == "" {
		return ""
	}
	for dir := folder.Path; ; dir = path.Dir(dir) {
		for _, dependency := range dependencyOn {
			manifest := path.Join(dir, dependency.manifest)
			if text := folder.read(manifest); dependency.pattern.MatchString(text) && isRunBy(folder, dir, text) {
				return manifest + " names clickhouse-migrations"
			}
		}
		if dir == "." {
			return ""
		}
	}
}

// isRunBy reports whether a project that has the tool runs it on this folder.
func isRunBy(folder Folder, project, manifest string) bool {
	namesAnother := false
	for _, flag := range folderFlag.FindAllStringSubmatch(manifest, -1) {
		if path.Join(project, flag[1]) == folder.Path {
			return true
		}
		namesAnother = namesAnother || !strings.Contains(flag[1], "$") && !path.IsAbs(flag[1])
	}
	holdsMigrations, _ := DetectNumbered(folder)
	return holdsMigrations && !namesAnother
}
