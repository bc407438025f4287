package source

import "testing"

const templateVars = `vars: {Off: "", On: "true", Days: "30", Db.Name: shop, engine: Log, Quote: "it's"}`

func TestGoTemplatesAreRendered(t *testing.T) {
	for text, want := range map[string][]string{
		"{{if .Off}}\nA;\nB;\n{{else}}\nC;\n{{end}}\nD":         {"a.sql:5 C", "a.sql:7 D"},
		"\uFEFF{{if .On -}}\r\nA;\r\n{{- end}}\r\nB":            {"a.sql:1 A", "a.sql:4 B"},
		"A{{if .Off}}\nB\n{{end}}\nC":                           {"a.sql:1 A\n\n\nC"},
		"{{range $i := 2}}\nA{{$i}};\n{{end}}\nB":               {"a.sql:2 A0", "a.sql:2 A1", "a.sql:4 B"},
		`A {{if and (gt .Days 0) (eq .Days "30")}}B{{end}}`:     {"a.sql:1 A B"},
		`A {{with .Db}}{{.Name | upper}}{{end}} {{engine "x"}}`: {"a.sql:1 A SHOP Log"},
		`{{define "t"}}{{.}}_x{{end}}A {{template "t" "b"}}`:    {"a.sql:1 A b_x"},
		// A plain variable is escaped, or left unset inside a string, as in any other file.
		"A {{if .On}}'{{.Quote}}' '{{.Password}}'{{end}}": {`a.sql:1 A 'it\'s' '{{.Password}}'`},
		"A '/t{{if .On}}/on{{end}}'":                      {"a.sql:1 A '/t/on'"},
		"A '{{if .Firing}}stored{{end}}' -- {{if}}":       {"a.sql:1 A '{{if .Firing}}stored{{end}}'"},
	} {
		t.Run(text, func(t *testing.T) {
			equal(t, placedSQL(sideOf(t, files{"chgate.yml": templateVars, "a.sql": text}).Statements), want)
		})
	}
}

func TestGoTemplateFaults(t *testing.T) {
	for text, want := range map[string]string{
		"A;\n{{if .Cluster}}B{{end}}":                          "a.sql:2: the Go template needs a value for Cluster",
		"A;\n{{onCluster .On}}":                                "a.sql:2: the Go template needs a value for onCluster",
		"A;\n\n{{if .On}}B":                                    "a.sql:3: the Go template cannot be rendered",
		"{{range 99999999999}}{{end}}A":                        "more than the limit",
		`{{$a := "x"}}{{range 99}}{{$a = print $a $a}}{{end}}`: "longer than the limit",
	} {
		_, err := tryLoad(t, nil, files{"chgate.yml": templateVars, "a.sql": text})
		wantInputError(t, err, want)
	}
}

func TestAnotherValueIsNoEditOfATemplate(t *testing.T) {
	base := files{"chgate.yml": "vars: {On: false}", "1_a.up.sql": "A {{if .On}}B{{end}}"}
	change := mustLoad(t, base, base.with(files{"chgate.yml": "vars: {On: true}"}))
	equal(t, len(change.Edited), 0)
	equal(t, change.Unchanged(), false)
}
