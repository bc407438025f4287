package source

import (
	"slices"
	"strings"
	"testing"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
	"chgate/internal/sql/lex"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		"-- a;\n\nA 'x;' /* ; */\n`y;` -- b\n;;\nB -- c":           {"s.sql:3 A 'x;' /* ; */\n`y;`", "s.sql:6 B"},
		"CREATE a\nCREATE b;":                                      {"s.sql:1 CREATE a\nCREATE b"},
		"A (;\nB":                                                  {"s.sql:1 A (", "s.sql:2 B"},
		"INSERT INTO t VALUES (1, 'a;\n'); B":                      {"s.sql:1 INSERT INTO t VALUES (1, 'a;\n')", "s.sql:2 B"},
		"INSERT INTO t FORMAT Values ('a;'); B":                    {"s.sql:1 INSERT INTO t FORMAT Values ('a;')", "s.sql:1 B"},
		"INSERT INTO t FORMAT CSV\n1,it's; ok\n2,/*\n\nB":          {"s.sql:1 INSERT INTO t FORMAT CSV\n1,it's; ok\n2,/*", "s.sql:5 B"},
		"INSERT INTO t FORMAT TSV\n1\t\n;\nB":                      {"s.sql:1 INSERT INTO t FORMAT TSV\n1\t", "s.sql:4 B"},
		"INSERT INTO t FORMAT JSONEachRow {\"a\": \"'\"};\nB":      {`s.sql:1 INSERT INTO t FORMAT JSONEachRow {"a": "'"}`, "s.sql:2 B"},
		"INSERT INTO t SELECT format x\n\nFROM u; B":               {"s.sql:1 INSERT INTO t SELECT format x\n\nFROM u", "s.sql:3 B"},
		"INSERT INTO format SELECT 1\n\nFROM u; SELECT 1 FORMAT X": {"s.sql:1 INSERT INTO format SELECT 1\n\nFROM u", "s.sql:3 SELECT 1 FORMAT X"},
	} {
		equal(t, placedSQL(sideOf(t, files{"s.sql": text}).Statements), want)
	}
}

func TestUseAndSetLastToTheEndOfTheirFile(t *testing.T) {
	side := sideOf(t, files{
		"chgate.yml": "{database: main, vars: {DB: my-db}}",
		"a.sql":      "A; use `${DB}`; SET x=1, y='a'; B; set x = -2; C; SET ROLE r; USE d CREATE t; SET z = 1 CREATE u",
		"b.sql":      "D",
	})
	var got []string
	for _, st := range side.Statements {
		got = append(got, st.SQL+"|"+st.Database+"|"+strings.Join(st.Settings, ","))
	}
	const rest = "|my-db|y = 'a',x = -2"
	equal(t, got, []string{"A|main|", "B|my-db|x = 1,y = 'a'", "C" + rest, "SET ROLE r" + rest, "USE d CREATE t" + rest, "SET z = 1 CREATE u" + rest, "D|main|"})
}

func TestDirectives(t *testing.T) {
	side := sideOf(t, files{"chgate.yml": "vars: {DB: warehouse}", "s.sql": `-- chgate:allow position-reset a  backfill
SET x = 1;
/* chgate: see the README
 * chgate:renamed-from ${DB}."old one" since March */
CREATE TABLE ${DB}.t (
  -- chgate:renamed-from a
  b String DEFAULT '-- chgate:allow'
); -- chgate:allow sink-starved: retired
-- to accept it, write chgate:allow RULE
B`})
	st := side.Statements[0]
	equal(t, st.Directives, []Directive{
		{Place: Place{"s.sql", 1}, Kind: Allow, Argument: "position-reset", Reason: "a backfill", Offset: -1},
		{Place: Place{"s.sql", 4}, Kind: RenamedFrom, Argument: `warehouse."old one"`, Reason: "since March", Offset: -1},
		{Place: Place{"s.sql", 6}, Kind: RenamedFrom, Argument: "a", Offset: strings.Index(st.SQL, "-- chgate:renamed")},
		{Place: Place{"s.sql", 8}, Kind: Allow, Argument: "sink-starved", Reason: "retired", Offset: len(st.SQL)},
	})
	equal(t, side.Statements[1].Directives, nil)
}

const testVars = `vars: {A: shop, N: 007, E: "", Q: "it's \\ ${A}\n", ENGINE: "Replicated('/a', '{replica}')", Values.db: x, BAD: "1; DROP x", OPEN: "1 --"}`

func TestVariables(t *testing.T) {
	t.Setenv("UNSET", "from the environment")
	for text, want := range map[string]string{
		"X ${A}.t_{A} {{ A }} {{.A}} {{- .Values.db -}} ${N}": "X shop.t_shop shop shop x 007",
		"X '{shard}/{A}' {p:UInt8} '$A' $A":                   "X '{shard}/shop' {p:UInt8} '$A' $A",
		"X ${A:-d} ${UNSET:-d} ${E:-d} [${E-d}] ${A:?needed}": "X shop d d [] shop",
		"X '${UNSET:-{cluster}}' ${UNSET:-'a b'}":             "X '{cluster}' 'a b'",
		"X '${UNSET}' '{{ UNSET }}'":                          "X '${UNSET}' '{{ UNSET }}'",
		"X /* ${UNSET} ${A} */ Y -- ${UNSET}":                 "X /* ${UNSET} ${A} */ Y",
		"X '${Q}' `${Q}`":                                     `X 'it\'s \\ ${A}\n' ` + "`it's \\\\ ${A}\\n`",
		"X '${BAD}' = ${ENGINE}":                              "X '1; DROP x' = Replicated('/a', '{replica}')",
		"${E} X ${E}; ${E}":                                   "X",
		"X $A\n-- +goose ENVSUB ON\n$A '$A'":                  "X $A\n-- +goose ENVSUB ON\nshop 'shop'",
	} {
		equal(t, sqlOf(sideOf(t, files{"chgate.yml": testVars, "s.sql": text}).Statements), []string{want})
	}
	equal(t, sideOf(t, files{"chgate.yml": "\n" + testVars, "s.sql": "X {{ A }} '${U}'"}).Statements[0].Variables, []Substitution{
		{Name: "A", Template: "{{ A }}", Pos: 2, End: 6, Defined: Place{"chgate.yml", 2}},
		{Name: "U", Template: "${U}", Pos: 8, End: 12, Unset: true},
	})
}

func TestFaultsInSQL(t *testing.T) {
	for text, want := range map[string]string{
		"A;\nB 'x;\nC 'y';":                                 "s.sql:2: a quote is never closed",
		"A;\nB `x":                                          "s.sql:2: the quote ` is never closed",
		"A;\n\n/* x":                                        "s.sql:3: the comment opened with /* is never closed",
		"A\n${UNSET}":                                       "s.sql:2: the variable UNSET has no value, and needs one outside a string; add to chgate.yml:\n  vars: {UNSET: VALUE}",
		"A `${UNSET}`":                                      "the variable UNSET has no value",
		"A ${BAD}":                                          "chgate.yml:1: the value of BAD would end the statement at s.sql:1",
		"A ${OPEN}":                                         "the value of OPEN would end",
		"\n-- chgate:allow position-reset\nA":               "s.sql:2: an allow line needs a reason",
		"A /* chgate:allow position-reset */":               "an allow line needs a reason",
		"-- chgate:allow position-rest why\nA":              `did you mean "position-reset"?`,
		"-- chgate:rename-from a\nA":                        `did you mean "renamed-from"?`,
		"-- chgate:renamed-from\nA":                         "needs the old name",
		"A\x00 \x00B\x00":                                   "save it as UTF-8",
		"A " + strings.Repeat("(", maxNesting+1):            "nest deeper than the limit",
		strings.Repeat("A;", maxStatements+2):               "limit of 200000 statements",
		"A -- " + strings.Repeat("sixteen bytes...", 1<<20): "larger than the limit of 16 MiB",
	} {
		_, err := tryLoad(t, nil, files{"chgate.yml": testVars, "s.sql": text})
		wantInputError(t, err, want)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("-- chgate:allow a b\nA 'x;' /* chgate:renamed-from y */; -- chgate:allow c d\nB")
	f.Add("INSERT INTO t FORMAT CSV\n1,'\n\nUSE a; SET b = 1; C ${A} {{ B }}")
	f.Fuzz(func(t *testing.T, text string) {
		pieces, err := split("s.sql", migration.Section{Text: text})
		rest, hasData := text, false
		var joined lex.Tokens
		for _, p := range pieces {
			_, after, found := strings.Cut(rest, p.text)
			if !found || p.text == "" || p.line > lex.LineAt(text, len(text)) {
				t.Fatalf("%q at line %d is not the next part of the text", p.text, p.line)
			}
			code := lex.Code(p.text)
			rest, joined, hasData = after, append(joined, code...), hasData || code.At(0).Is("INSERT")
		}
		whole := slices.DeleteFunc(lex.Code(text), func(t lex.Token) bool { return t.Is(";") })
		if err == nil && !hasData && joined.Key() != whole.Key() {
			t.Fatalf("the statements hold %s, but the file holds %s", joined.Key(), whole.Key())
		}
		r := reader{config: config.Default(testRules), rules: testRules, isBase: true}
		r.config.Vars["A"] = config.Value{}
		for _, st := range r.parse(migration.File{Path: "s.sql", Text: text}, Statement{}).statements {
			for _, d := range st.Directives {
				if d.Offset < -1 || d.Offset > len(st.SQL) {
					t.Fatalf("the offset %d is outside %q", d.Offset, st.SQL)
				}
			}
		}
	})
}

func FuzzExpand(f *testing.F) {
	f.Add("X ${A} '{A}' `{{ A }}` ${B:-x} -- ${A}", "it's \\")
	f.Add("$$ ${A} $$ $A", "a\nb")
	f.Fuzz(func(t *testing.T, text, value string) {
		e := expander{vars: map[string]config.Value{"A": {Text: value}}, envsub: map[int]bool{1: true}, added: new(int)}
		if sql, used, err := e.expand(text, 1); err == nil {
			for _, s := range slices.Backward(used) {
				sql = sql[:s.Pos] + s.Template + sql[s.End:]
			}
			if sql != text {
				t.Fatalf("putting the templates back gives %q", sql)
			}
		}
		for _, quote := range []string{"'", `"`, "`"} {
			sql, _, err := e.expand(quote+"${A}"+quote, 1)
			if code := lex.Code(sql); err != nil || len(code) != 1 || code[0].Value() != value || strings.Contains(sql, "\n") {
				t.Fatalf("the value does not stay text in %s: %v", sql, err)
			}
		}
	})
}
