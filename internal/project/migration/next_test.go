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

func history(format *Format, files ...File) History {
	migrations, _ := format.Sort(files)
	return History{Folder: ".", Format: format, Migrations: migrations}
}

// The sums are the ones that Atlas v0.32.0 computes for these files.
func TestAtlasSum(t *testing.T) {
	files := []File{{"1_a.sql", "A;\r\n"}, {"2_b.sql", "-- atlas:sum ignore\nB;\n"}}
	h := history(atlas, files...)
	h.Summed = files
	wantNext(t, h, Draft{Name: "c", Up: []string{"C"}}, []File{{"3_c.sql", "C;\n"}, {"atlas.sum", `h1:8iMWEGtMkD7PCieWTS0jbYaSV//irPvBAdqZWWMMKic=
1_a.sql h1:fd2DO4Y5/0LeNIHeVMCeBTIoTcBNce2T5yIS8Oo2RWQ=
3_c.sql h1:CY8snZzSctHgVgbfKAtJTzJkVcuVPYi6zlw7e/Qyayg=
`}})
}

func TestGolangMigrateFileHasSemicolonsOnlyBetweenStatements(t *testing.T) {
	wantNext(t, history(golangMigrate, File{"1_a.up.sql", "A; B"}), Draft{Name: "b", Up: []string{"-- a; b\nC ';'", "D"}},
		[]File{{"2_b.up.sql", "-- a, b\nC '\\x3B';\n\nD;\n"}})
}

func TestDbmateRollsBackInOrder(t *testing.T) {
	h := history(dbmate, File{"1_a.sql", "-- migrate:up transaction:false\nA;"})
	section := func(up, down string) string {
		return "-- migrate:up transaction:false\n" + up + "\n-- migrate:down transaction:false\n" + down
	}
	wantNext(t, h, Draft{Name: "b", Up: []string{"U1", "U2"}, Down: []string{"D1", "D2"}},
		[]File{{"2_b_1.sql", section("U1;\n", "D2;\n")}, {"3_b_2.sql", section("U2;\n", "D1;\n")}})
	wantNext(t, h, Draft{Name: "b", Up: []string{"U1"}, Down: []string{"D1", "D2"}},
		[]File{{"2_b.sql", section("-- To undo this migration, run:\n--   D1\n--\n--   D2\n\nU1;\n", "")}})
}

func TestGooseKeepsVariablesAndWholeStatements(t *testing.T) {
	wantNext(t, history(goose, File{"1_a.sql", ""}), Draft{Name: "b", Up: []string{"-- a;\nU ${A}"}, Down: []string{"D"}}, []File{{"2_b.sql", `-- +goose NO TRANSACTION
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
