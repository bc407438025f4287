package migration

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func wantNext(t *testing.T, h History, d Draft, want []File) {
	t.Helper()
	got, err := h.Next(d)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func history(tool *Tool, files ...File) History {
	migrations, _ := tool.Sort(Folder{Files: files})
	return History{Folder: ".", Tool: tool, Migrations: migrations}
}

// The sums are the ones that Atlas v0.32.0 computes for these files.
func TestAtlasSum(t *testing.T) {
	files := []File{{Path: "1_a.sql", Text: "A;\r\n"}, {Path: "2_b.sql", Text: "-- atlas:sum ignore\nB;\n"}}
	h := history(atlas, files...)
	h.sums = &atlasSums{files: files}
	wantNext(t, h, Draft{Name: "c", Up: []string{"C"}}, []File{{Path: "3_c.sql", Text: "C;\n"}, {Path: "atlas.sum", Text: `h1:8iMWEGtMkD7PCieWTS0jbYaSV//irPvBAdqZWWMMKic=
1_a.sql h1:fd2DO4Y5/0LeNIHeVMCeBTIoTcBNce2T5yIS8Oo2RWQ=
3_c.sql h1:CY8snZzSctHgVgbfKAtJTzJkVcuVPYi6zlw7e/Qyayg=
`}})
}

func TestGolangMigrateFileHasSemicolonsOnlyBetweenStatements(t *testing.T) {
	wantNext(t, history(golangMigrate, File{Path: "1_a.up.sql", Text: "A; B"}), Draft{Name: "b", Up: []string{"-- a; b\nC ';'", "D"}},
		[]File{{Path: "2_b.up.sql", Text: "-- a, b\nC '\\x3B';\n\nD;\n"}})
}

func TestDbmateRollsBackInOrder(t *testing.T) {
	h := history(dbmate, File{Path: "1_a.sql", Text: "-- migrate:up transaction:false\nA;"})
	section := func(up, down string) string {
		return "-- migrate:up transaction:false\n" + up + "\n-- migrate:down transaction:false\n" + down
	}
	wantNext(t, h, Draft{Name: "b", Up: []string{"U1", "U2"}, Down: []string{"D1", "D2"}},
		[]File{{Path: "2_b_1.sql", Text: section("U1;\n", "D2;\n")}, {Path: "3_b_2.sql", Text: section("U2;\n", "D1;\n")}})
	wantNext(t, h, Draft{Name: "b", Up: []string{"U1"}, Down: []string{"D1", "D2"}},
		[]File{{Path: "2_b.sql", Text: section("-- To undo this migration, run:\n--   D1\n--\n--   D2\n\nU1;\n", "")}})
}

func TestGooseKeepsVariablesAndWholeStatements(t *testing.T) {
	wantNext(t, history(goose, File{Path: "1_a.sql", Text: ""}), Draft{Name: "b", Up: []string{"-- a;\nU ${A}"}, Down: []string{"D"}}, []File{{Path: "2_b.sql", Text: `-- +goose NO TRANSACTION
-- +goose Up
-- +goose ENVSUB ON
-- +goose StatementBegin
-- a;
U ${A};
-- +goose StatementEnd

-- +goose Down
D;
`}})
}
