package source

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/project/migration"
	"chgate/internal/project/tree"
)

// Framework is a program that keeps a ClickHouse schema in code, and so has to be recorded.
type Framework struct {
	Name string
	// File is the one that shows it. Command runs its migrations, in that file's folder.
	File, Command string
}

// frameworks are known by a file of their own, and by the library that gives them ClickHouse.
var frameworks = []struct {
	name, file, command string
	library             *regexp.Regexp
}{
	{"Django", "manage.py", "python manage.py migrate", regexp.MustCompile(`(?i)django[-_]clickhouse|clickhouse_backend`)},
	{"Alembic", "alembic.ini", "alembic upgrade head", regexp.MustCompile(`(?i)clickhouse([-_](sqlalchemy|connect)|\S*://)`)},
	{"dbt", "dbt_project.yml", "dbt run", regexp.MustCompile(`dbt[-_]clickhouse|type:\s*["']?clickhouse`)},
	{"chkit", "clickhouse.config.py", "chkit migrate --apply", regexp.MustCompile(`chkit`)},
	{"chkit", "clickhouse.config.ts", "npx chkit migrate --apply", regexp.MustCompile(`chkit`)},
	{"Rails", "Gemfile", "bin/rails db:migrate", regexp.MustCompile(`clickhouse-activerecord`)},
	{"Ecto", "mix.exs", "mix ecto.migrate", regexp.MustCompile(`:ecto_ch\b|:clickhouse_ecto\b`)},
	{"Laravel", "artisan", "php artisan migrate", regexp.MustCompile(`(?i)laravel\S*clickhouse|clickhouse\S*laravel`)},
}

// manifest matches the files that name a project's libraries or its database's driver.
var manifest = regexp.MustCompile(`(^|/)(requirements[^/]*\.(txt|in)|requirements/[^/]*|pyproject\.toml|` +
	`Pipfile|setup\.(py|cfg)|settings\.py|alembic\.ini|profiles\.yml|` +
	`clickhouse\.config\.\w+|Gemfile|mix\.exs|composer\.json)$`)

// FindFrameworks looks through the working tree. It finds none in a project that has recordings already.
func FindFrameworks(ctx context.Context, dir string) ([]Framework, error) {
	o, err := newOpener(ctx, Request{Dir: dir})
	if err != nil {
		return nil, err
	}
	t, err := o.open(ctx, "")
	if err != nil {
		return nil, err
	}
	defer t.Close()
	files := slices.DeleteFunc(slices.Clone(t.Under(".")), asideFolder.MatchString)
	var libraries strings.Builder
	for _, file := range files {
		if manifest.MatchString(file) {
			libraries.WriteString(textOf(t, file) + "\n")
		} else if migration.NamedAsMigration(file) {
			if _, isRecorded := migration.ReadRecording(textOf(t, file)); isRecorded {
				return nil, nil
			}
		}
	}
	var found []Framework
	for _, file := range files {
		for _, f := range frameworks {
			if path.Base(file) == f.file && f.library.MatchString(libraries.String()) {
				found = append(found, Framework{Name: f.name, File: file, Command: f.command})
			}
		}
		if path.Base(file) == "package.json" {
			found = append(found, nodeRunner(file, textOf(t, file))...)
		}
	}
	return found, nil
}

// textOf is empty for a file that cannot be read, which then shows no framework.
func textOf(t *tree.Tree, file string) string {
	data, _ := t.Read(file)
	return decode(data)
}

// migratingScript matches the names of scripts that apply migrations, and that a shell takes as one word.
var migratingScript = regexp.MustCompile(`^([\w:.-]*[:_-])?migrat(e|ions?)([:_-](up|run|deploy|clickhouse|ch))?$`)

// nodeRunner finds the script with which a user of ClickHouse's client for Node runs its own migrations.
func nodeRunner(file, text string) []Framework {
	var pkg struct{ Scripts map[string]string }
	if json.Unmarshal([]byte(text), &pkg) != nil || !strings.Contains(text, `"@clickhouse/client"`) {
		return nil
	}
	scripts := slices.DeleteFunc(slices.Sorted(maps.Keys(pkg.Scripts)), func(name string) bool {
		return !migratingScript.MatchString(name)
	})
	if len(scripts) == 0 {
		return nil
	}
	// Where there are several databases, ClickHouse's script says so.
	saysSo := func(name string) bool { return clickHouseWord.MatchString(name + pkg.Scripts[name]) }
	best := max(slices.IndexFunc(scripts, saysSo), 0)
	return []Framework{{Name: "@clickhouse/client", File: file, Command: "npm run " + scripts[best]}}
}
