package source

import (
	"strings"
	"testing"
)

func TestSpansLieInTheSavedBytes(t *testing.T) {
	type way struct{ Statements, Parts []string }
	for name, c := range map[string]struct {
		files
		up, down way
	}{
		"down file": {
			files{"1_a.up.sql": "\uFEFFA; -- é\n  B ${X:-x}\n  (1);", "1_a.down.sql": "C;\n"},
			way{[]string{"A", "B ${X:-x}\n  (1)"}, []string{"A; -- é\n  B ${X:-x}\n  (1);"}}, way{[]string{"C"}, []string{"C;\n"}},
		},
		"goose": {
			files{"1_a.sql": "-- why\n" + gooseUp + "-- +goose StatementBegin\nA\n-- +goose StatementEnd\n-- +goose Down\n"},
			way{[]string{"A"}, []string{"-- +goose StatementBegin\nA\n-- +goose StatementEnd\n"}}, way{nil, []string{""}},
		},
		"dbmate": {
			files{"1_a.sql": dbmateUp + "A\n-- migrate:down\nB\n" + dbmateUp + "C\n-- migrate:down\nD"},
			way{[]string{"A", "C"}, []string{"A\n", "C\n"}}, way{[]string{"B", "D"}, []string{"B\n", "D"}},
		},
		"Liquibase": {
			files{"a.sql": "--liquibase formatted sql\n--changeset a:1\nA;\n--changeset a:2\nB;\n--rollback C\n-- rollback D; E\n"},
			way{[]string{"B"}, []string{"B;\n"}}, way{[]string{"C\n-- rollback D", "E"}, []string{"--rollback C\n-- rollback D; E\n"}},
		},
		"Atlas": {
			files{"atlas.sum": "", "1_a.sql": "-- atlas:delimiter @@\nA '@@' @@ B"},
			way{[]string{"A '@@'", "B"}, []string{"-- atlas:delimiter @@\nA '@@' @@ B"}}, way{},
		},
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			t.Run(name, func(t *testing.T) {
				saved := c.edited("\n", lineEnd)
				scripts := mustLoad(t, nil, saved).Scripts
				script := scripts[len(scripts)-1]
				read := func(file string, statements []Statement, parts []Span) (w way) {
					text := func(s Span) string { return strings.ReplaceAll(saved[file][s.Pos:s.End], lineEnd, "\n") }
					for _, s := range statements {
						w.Statements = append(w.Statements, text(s.Span))
					}
					for _, part := range parts {
						w.Parts = append(w.Parts, text(part))
					}
					return w
				}
				downFile := script.DownFile
				if downFile == "" {
					downFile = script.File
				}
				equal(t, read(script.File, script.Up, script.UpParts), c.up)
				equal(t, read(downFile, script.Down, script.DownParts), c.down)
			})
		}
	}
}
