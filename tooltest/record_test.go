package tooltest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const nativeDSN = `"clickhouse://$CLICKHOUSE_HOST:$CLICKHOUSE_NATIVE_PORT?username=$CLICKHOUSE_USER&password=$CLICKHOUSE_PASSWORD"`

// recordedTools each have a project under recorded/, whose $STAGE is 1 for the base, 2 after a harmless change,
// and 3 after a harmful one.
var recordedTools = []struct {
	name    string
	install func(*testing.T) (bin string)
	script  string
	// harm is the one error of the third stage.
	harm string
}{
	{"chkit", pythonTools, `chkit generate --name "stage$STAGE" && chkit migrate --apply --allow-destructive`, "destructive-change"},
	{"dbt", pythonTools, "dbt run", "query-broken"},
	{"alembic", pythonTools, `alembic upgrade "$STAGE"`, "destructive-change"},
	{"django", pythonTools, `python -m django migrate --settings settings shop "000$STAGE"`, "destructive-change"},
	{"node", nodeTools, `node "$SOURCE/migrate.mjs"`, "position-reset"},
	{"golang-migrate", goTools, `migrate -path . -database ` + nativeDSN + ` goto "$STAGE"`, "destructive-change"},
	{"goose", goTools, `goose clickhouse ` + nativeDSN + ` up-to "$STAGE"`, "destructive-change"},
}

var pythonTools, goTools = part("python-tools", "python3"), part("go-tools", "go")

// part installs programs once, with .ci/part.
func part(name, needs string) func(*testing.T) string {
	install := sync.OnceValues(func() ([]byte, error) {
		cmd := exec.Command("../.ci/part", name)
		cmd.Stderr = os.Stderr
		return cmd.Output()
	})
	return func(t *testing.T) string {
		need(t, needs)
		folder, err := install()
		must(t, err)
		return filepath.Join(strings.TrimSpace(string(folder)), "bin")
	}
}

func nodeTools(t *testing.T) string {
	need(t, "npm")
	must(t, npmInstall())
	return filepath.Join("node_modules", ".bin")
}

func TestRecordedToolsGetTheRightVerdict(t *testing.T) {
	for _, tool := range recordedTools {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			bin, work, sides := tool.install(t), t.TempDir(), t.TempDir()
			source, err := filepath.Abs(filepath.Join("recorded", tool.name))
			must(t, err)
			must(t, os.CopyFS(work, os.DirFS(source)))
			base, head := filepath.Join(sides, "base"), filepath.Join(sides, "head")
			write(t, head, map[string]string{"chgate.yml": "schema: recording\n"})
			for _, name := range []string{"chgate.yml", "queries.sql"} {
				if text, err := os.ReadFile(filepath.Join(source, name)); err == nil {
					write(t, head, map[string]string{name: string(text)})
				}
			}
			record := func(stage int, flags ...string) {
				t.Helper()
				cmd, log := chgate(work, append([]string{"record", "--out", filepath.Join(head, "recording")}, flags...)...)
				cmd.Args, cmd.Stdout = append(cmd.Args, "--", "sh", "-c", tool.script), log
				cmd.Env = append(os.Environ(), fmt.Sprint("STAGE=", stage), "SOURCE="+source, "PATH="+bin+":"+os.Getenv("PATH"))
				if err := cmd.Run(); err != nil {
					t.Fatalf("stage %d %v: %v\n%s", stage, flags, err, log)
				}
			}
			// errorsOf records a stage, and checks it against the one before.
			errorsOf := func(stage int) (rules []string) {
				must(t, errors.Join(os.RemoveAll(base), os.CopyFS(base, os.DirFS(head))))
				record(stage)
				files, _ := filepath.Glob(filepath.Join(head, "recording", "*.sql"))
				if len(files) != stage {
					t.Fatalf("after stage %d the files are %v", stage, files)
				}
				text, _ := os.ReadFile(files[stage-1])
				t.Logf("%s", text)
				for _, f := range check(t, sides) {
					if t.Logf("%+v", f); f.Severity == "error" || f.Rule == "not-rehearsed" {
						rules = append(rules, f.Rule)
					}
				}
				return rules
			}
			record(1)
			record(1, "--verify")
			if got := errorsOf(2); len(got) > 0 {
				t.Errorf("the harmless change gave %v", got)
			}
			if got := errorsOf(3); !slices.Equal(got, []string{tool.harm}) {
				t.Errorf("the harmful change gave %v, want %s", got, tool.harm)
			}
		})
	}
}
