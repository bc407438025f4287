package source

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"chgate/internal/project/config"
)

func TestPaths(t *testing.T) {
	repo := files{
		"b/2.sql": "B2", "b/1.SQL": "B1", "b/debug_x.sql": "DEBUG", "b/._1.sql": "\x00", "b/notes.md": "'", "b/old/o.sql": "OLD",
		"a größe/[x].sql": "A", "t.ddl": "T", "alias": "-> b/old", "z.sql": "-> b/2.sql", "node_modules/p/x.sql": "NPM",
	}
	for yml, want := range map[string]string{
		"":                                      "A B1 B2 DEBUG OLD",
		"schema: [b/2.sql, b, a größe]":         "B2 B1 DEBUG OLD A",
		`exclude: ["**/debug_*.sql", b/old]`:    "A B1 B2",
		`schema: ["b/*.sql", t.ddl]`:            "B1 B2 DEBUG T",
		`schema: ["*/old", "*.ddl", "b/[12]*"]`: "OLD T B1 B2",
		`schema: ["a größe/[x].sql", alias]`:    "A OLD",
		"{baseline: b/2.sql, schema: b/old}":    "B2 OLD",
	} {
		equal(t, strings.Join(sqlOf(sideOf(t, repo.with(files{"chgate.yml": yml})).Statements), " "), want)
	}
	repo["chgate.yml"] = "schema: b"
	equal(t, sqlOf(mustLoad(t, repo, repo, "./b/old/").Base.Statements), []string{"OLD"})
}

func TestWrongUsage(t *testing.T) {
	outside := files{"x.sql": "X"}.writeTo(t, t.TempDir())
	for want, head := range map[string]files{
		"found no .sql file in the repository":                      {"README.md": ""},
		"chgate.yml:2: the path db matches no file":                 {"chgate.yml": "\nschema: db", "s.sql": "A"},
		"the path k.xml matches no file":                            {"chgate.yml": "server-config: k.xml", "s.sql": "A"},
		`chgate.yml:1: unknown key "shema"`:                         {"chgate.yml": "shema: db"},
		"chgate.yaml: rename this file":                             {"chgate.yaml": "", "s.sql": "A"},
		"s.sql is a link that leaves the repository":                {"s.sql": "-> " + filepath.Join(outside, "x.sql")},
		"chgate.yml:1: db/x.sql is a link that leaves":              {"chgate.yml": "schema: db/x.sql", "db": "-> ../" + filepath.Base(outside)},
		"m/1.txt is a link that leaves":                             {"chgate.yml": "samples: {t: m}", "s.sql": "A", "m/1.txt": "-> ../../x"},
		"a.sql is a loop of links":                                  {"a.sql": "-> b.sql", "b.sql": "-> a.sql"},
		"a.sql: the link leads to gone, which is not a file of the": {"a.sql": "-> gone"},
	} {
		_, err := tryLoad(t, nil, head)
		wantInputError(t, err, want)
	}
	for want, req := range map[string]Request{
		`"nowhere" is not a directory`: {Base: "nowhere"},
		"pass --base":                  {},
		`the path "../x" leaves`:       {Base: ".", Paths: []string{"../x"}},
		"the path db matches no file":  {Base: ".", Paths: []string{"db"}},
		"ci.yml does not exist":        {Base: ".", Config: "ci.yml"},
	} {
		req.Dir = outside
		t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(outside))
		_, err := Load(t.Context(), req)
		wantInputError(t, err, want)
	}
}

func TestPathOnOneSide(t *testing.T) {
	with, without := files{"db/s.sql": "A"}, files{"README.md": ""}
	equal(t, sqlOf(mustLoad(t, without, with, "db").Head.Statements), []string{"A"})
	deleted := mustLoad(t, with, without, "db")
	equal(t, []int{len(deleted.Base.Statements), len(deleted.Head.Statements), len(deleted.Unlisted)}, []int{1, 0, 0})
}

func TestAdoptingChangesNothing(t *testing.T) {
	base := files{"db/s.sql": "A ${X}", "reports/r.sql": "'"}
	change := mustLoad(t, base, base.with(files{
		"chgate.yml": "{schema: db, vars: {X: y}, server-config: k.xml, fail-on: never}",
		"k.xml":      "<clickhouse><macros><a>b</a></macros></clickhouse>",
	}))
	equal(t, change.Unchanged(), true)
	equal(t, change.Policy.FailOn, config.Error) // a first file cannot loosen the policy
}

func TestPolicy(t *testing.T) {
	side := func(yml string) files { return files{"s.sql": "A", "chgate.yml": yml} }
	defaults := config.Policy{ClickHouse: []string{"25.3", "26.3"}, FailOn: config.Error, Rules: testRules}
	equal(t, mustLoad(t, nil, files{"s.sql": "A"}).Policy, defaults)
	for _, base := range []string{"", "not: [yaml", "fail_on: never"} {
		equal(t, mustLoad(t, side(base), side("{fail-on: never, rules: {position-reset: off}}")).Policy, defaults)
	}
}

func TestUnlistedFileIsNoDrop(t *testing.T) {
	base := files{"chgate.yml": "", "a.sql": "A", "b.sql": "B", "c.sql": "C"}
	change := mustLoad(t, base, files{"chgate.yml": "exclude: b.sql", "a.sql": "A", "b.sql": "B"})
	equal(t, change.Unlisted, []string{"b.sql"})
	equal(t, sqlOf(change.Base.Statements), []string{"A", "C"})
}

func TestFaultInTheBaseCanBeRepaired(t *testing.T) {
	change := mustLoad(t,
		files{"chgate.yml": "", "a.sql": "-- chgate:allow position-reset\nA;\nB 'x;", "b.sql": "C ${X};\nD"},
		files{"chgate.yml": "vars: {X: y}", "a.sql": "A;\nB 'x';", "b.sql": "C ${X};\nD"})
	equal(t, sqlOf(change.Base.Statements), []string{"A", "D"})
	var places []Place
	for _, fault := range change.Base.Faults {
		places = append(places, fault.Place)
	}
	equal(t, places, []Place{{"a.sql", 3}, {"b.sql", 1}})
}

func TestUnchanged(t *testing.T) {
	const xml = "<clickhouse><kafka><auto_offset_reset>latest</auto_offset_reset></kafka><macros><a>b</a></macros></clickhouse>"
	base := files{
		"chgate.yml": "{vars: {G: a}, server-config: k.xml, samples: {t: m.txt}}", "k.xml": xml, "m.txt": "1",
		"s.sql": "-- chgate:renamed-from old\nA (x '${G} b', 'e:E');", "e.proto": "message E {}", "other.proto": "",
		"rows.sql": "INSERT INTO t FORMAT TSV\na b", "m/1_a.up.sql": "M",
	}
	for name, c := range map[string]struct {
		edit files
		want bool
	}{
		"nothing":           {nil, true},
		"comments, spacing": {files{"s.sql": "-- chgate:allow position-reset r\nA(\n`x` /* c */ 'a b' ,'e:E' )"}, true},
		"a sample":          {files{"m.txt": "2"}, true},
		"an unused schema":  {files{"other.proto": "x"}, true},
		"a synonym":         {files{"k.xml": "\n" + strings.Replace(xml, "latest", "largest", 1)}, true},
		"space in a string": {files{"s.sql": "A (x 'a  b', 'e:E')"}, false},
		"inline data":       {files{"rows.sql": "INSERT INTO t FORMAT TSV\na\tb"}, false},
		"a rename":          {files{"s.sql": "-- chgate:renamed-from older\nA (x 'a b', 'e:E')"}, false},
		"USE":               {files{"s.sql": "USE d; A (x 'a b', 'e:E')"}, false},
		"SET":               {files{"s.sql": "SET y = 1; A (x 'a b', 'e:E')"}, false},
		"a variable":        {files{"chgate.yml": "{vars: {G: b}, server-config: k.xml}"}, false},
		"the reset":         {files{"k.xml": strings.Replace(xml, "latest", "earliest", 1)}, false},
		"a macro":           {files{"k.xml": strings.Replace(xml, ">b<", ">c<", 1)}, false},
		"a format schema":   {files{"e.proto": "message E { int32 a = 1; }"}, false},
		"a new migration":   {files{"m/2_b.up.sql": "-- empty"}, false},
	} {
		if got := mustLoad(t, base, base.with(c.edit)).Unchanged(); got != c.want {
			t.Errorf("with a change of %s, Unchanged() = %v", name, got)
		}
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	clean := files{
		"chgate.yml": "vars:\n  G: größe\nserver-config: k.xml\nsamples:\n  t: m.jsonl\n",
		"k.xml":      "<?xml version=\"1.0\" encoding=\"UTF-16\"?>\n<clickhouse>\n<macros><a>b</a></macros></clickhouse>\n",
		"m.jsonl":    "{\"a\": \"é\"}\n{}\n",
		"1_a.sql":    "-- +goose Up\n-- chgate:allow position-reset why\nA\n'${G}\n';\n-- +goose Down\nB;\n",
	}
	want := sideOf(t, clean)
	for name, save := range map[string]encoding.Encoding{
		"BOM":       unicode.UTF8BOM,
		"UTF-16":    unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"CRLF only": encoding.Nop,
	} {
		t.Run(name, func(t *testing.T) {
			saved := files{}
			for file, text := range clean {
				var err error
				if saved[file], err = save.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n")); err != nil {
					t.Fatal(err)
				}
			}
			got := sideOf(t, saved)
			for i := range min(len(got.Statements), len(want.Statements)) {
				got.Statements[i].Span = want.Statements[i].Span // it counts the bytes as they are saved
			}
			equal(t, got.Statements, want.Statements)
			equal(t, got.Server, want.Server)
			equal(t, got.Samples, want.Samples)
		})
	}
}

// BenchmarkLoad compares a git ref with the working tree. Each pair of sizes should differ tenfold.
func BenchmarkLoad(b *testing.B) {
	const table = "CREATE TABLE t%d (id UInt64, at DateTime) ENGINE = ReplicatedMergeTree('/t/{shard}', '{replica}') ORDER BY id;\n"
	for _, size := range []struct{ files, tables int }{{1, 1000}, {1, 10_000}, {100, 1}, {1000, 1}} {
		b.Run(fmt.Sprintf("files=%d/tables=%d", size.files, size.files*size.tables), func(b *testing.B) {
			schema := files{}
			for i := range size.files {
				var text strings.Builder
				for j := range size.tables {
					fmt.Fprintf(&text, table, i+j)
				}
				schema[fmt.Sprintf("%04d_t.up.sql", i)] = text.String()
			}
			repo := newRepo(b, schema)
			b.ReportAllocs()
			for b.Loop() {
				if change, err := Load(b.Context(), Request{Dir: repo.dir}); err != nil || !change.Unchanged() {
					b.Fatalf("want no change; error %v", err)
				}
			}
		})
	}
}
