package tooltest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database/clickhouse"
	_ "github.com/golang-migrate/migrate/v4/source/file"
	"github.com/pressly/goose/v3"
)

// tool is a real migration tool.
type tool struct {
	name string
	// prepare installs it, if the module does not hold it.
	prepare func(*testing.T)
	// setups are the ways to configure it. It runs a folder if any of them does.
	setups []setup
}

// setup runs all of a folder's migrations, or undoes all but the first. Down is nil for a tool that cannot.
type setup struct {
	up, down func(db database, folder string) error
}

var tools = []tool{
	{name: "golang-migrate", setups: []setup{golangMigrate(false), golangMigrate(true)}},
	{name: "goose", prepare: prepareGoose, setups: []setup{{
		up:   func(db database, folder string) error { return goose.Up(db.DB, folder) },
		down: func(db database, folder string) error { return goose.DownTo(db.DB, folder, 1) },
	}}},
	{name: "dbmate", prepare: installDbmate, setups: []setup{{up: dbmate("migrate"), down: dbmateDown}}},
	{name: "flyway", prepare: startJava, setups: []setup{{up: java("flyway")}}},
	{name: "liquibase", prepare: startJava, setups: []setup{{up: java("liquibase"), down: java("liquibase-rollback")}}},
}

// forEachTool runs a test for each tool that is installed, or can be.
func forEachTool(t *testing.T, test func(*testing.T, tool)) {
	for _, tool := range tools {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			if tool.prepare != nil {
				tool.prepare(t)
			}
			test(t, tool)
		})
	}
}

// migrate runs a folder on an empty database of the server, with the first setup that can.
func (tool tool) migrate(t *testing.T, server database, folder string) (database, setup, error) {
	var refusals error
	for _, s := range tool.setups {
		db := server.sibling(t)
		err := s.up(db, folder)
		if err == nil {
			return db, s, nil
		}
		refusals = errors.Join(refusals, err)
	}
	return database{}, setup{}, refusals
}

func golangMigrate(multiStatement bool) setup {
	with := func(action func(*migrate.Migrate) error) func(database, string) error {
		return func(db database, folder string) error {
			driver, err := clickhouse.WithInstance(db.DB, &clickhouse.Config{MultiStatementEnabled: multiStatement})
			if err != nil {
				return err
			}
			m, err := migrate.NewWithDatabaseInstance("file://"+folder, "clickhouse", driver)
			if err != nil {
				return err
			}
			return action(m)
		}
	}
	return setup{up: with((*migrate.Migrate).Up), down: with(func(m *migrate.Migrate) error { return m.Migrate(1) })}
}

func prepareGoose(t *testing.T) {
	goose.SetLogger(goose.NopLogger())
	must(t, goose.SetDialect("clickhouse"))
}

var npmInstall = sync.OnceValue(func() error {
	return run(exec.Command("npm", "install", "--no-package-lock", "--no-audit", "--no-fund", "--prefer-offline"))
})

func installDbmate(t *testing.T) {
	need(t, "npm")
	must(t, npmInstall())
}

func dbmate(command string) func(database, string) error {
	return func(db database, folder string) error {
		db.url.Scheme = "clickhouse+http"
		cmd := exec.Command(filepath.Join("node_modules", ".bin", "dbmate"), "--migrations-dir", folder, "--no-dump-schema", command)
		cmd.Env = append(os.Environ(), "DATABASE_URL="+db.url.String())
		return run(cmd)
	}
}

// dbmateDown repeats dbmate's rollback, which undoes one file.
func dbmateDown(db database, folder string) error {
	files, err := os.ReadDir(folder)
	for n := 1; n < len(files) && err == nil; n++ {
		err = dbmate("rollback")(db, folder)
	}
	return err
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Path, err, out)
	}
	return nil
}
