package lex_test

import (
	"errors"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"chgate/internal/sql/lex"
)

func TestScan(t *testing.T) {
	for text, want := range map[string]string{
		"a.b<=>1.5e-3":                   "Wa|Y.|Wb|Y<=>|N1.5e-3",
		"db.1min_totals 0xFF 1_000":      "Wdb|Y.|W1min_totals|N0xFF|N1_000",
		`'it''s;' 'a\'b' "c;" ` + "`d;`": `S'it''s;'|S'a\'b'|Q"c;"|Q` + "`d;`",
		`'\\' x`:                         `S'\\'|Wx`,
		"a -- it's\nb # c\n#!d\n// e":    "Wa|C-- it's|Wb|C# c|C#!d|C// e",
		"/* a /* b */ ' */ c":            "C/* a /* b */ ' */|Wc",
		"$a$ it's; $$ $a$ $b":            "S$a$ it's; $$ $a$|W$b",
		"x->y::Int8||größe":              "Wx|Y->|Wy|Y::|WInt8|Y|||Wgröße",
		"\uFEFFa\u00A0b\r\n":             "Wa|Wb",
	} {
		tokens, err := lex.Scan(text)
		var got []string
		for _, token := range tokens {
			got = append(got, string("-WQSNYC"[token.Kind])+token.Text)
		}
		if err != nil || strings.Join(got, "|") != want {
			t.Errorf("Scan(%q) = %s, %v; want %s", text, strings.Join(got, "|"), err, want)
		}
	}
}

func TestScanKeepsTokensBeforeAFault(t *testing.T) {
	for _, opener := range []string{"'", `'\'`, `"`, "`", "/* /* */"} {
		tokens, err := lex.Scan("a\nb " + opener + " c")
		if fault, ok := errors.AsType[*lex.Error](err); !ok || fault.Line != 2 || tokens.String() != "a b" {
			t.Errorf("after %s: got %q, %v; want a b and a fault on line 2", opener, tokens.String(), err)
		}
	}
}

func TestValue(t *testing.T) {
	for text, want := range map[string]string{
		`'it''s'`: "it's", `'a\tb\x3B'`: "a\tb;", `'\d+\\'`: `\d+\`, "`a\\`b`": "a`b", `"a""b"`: `a"b`, `$x$\n$x$`: `\n`,
	} {
		if got := lex.Code(text).At(0).Value(); got != want {
			t.Errorf("the value of %s is %q, want %q", text, got, want)
		}
	}
}

func TestKey(t *testing.T) {
	key := func(text string) string { return lex.Code(text).Key() }
	if a, b := key("f(`a`,'it''s') -- note"), key(`f( a , 'it\'s' )`); a != b {
		t.Errorf("spelling changes the key: %s and %s", a, b)
	}
	for _, pair := range [][2]string{{"'a b'", "'a  b'"}, {"`null`", "null"}, {"'a'", `"a"`}, {`'\\t'`, `'\t'`}} {
		if key(pair[0]) == key(pair[1]) {
			t.Errorf("%s and %s have one key", pair[0], pair[1])
		}
	}
}

func TestFindAndListStepOverBrackets(t *testing.T) {
	code := lex.Code("f(a, order by x), [b, c],, t.order by, ORDER BY d")
	var items []string
	for _, item := range code.List() {
		items = append(items, item.String())
	}
	if diff := cmp.Diff([]string{"f(a, order by x)", "[b, c]", "t.order by", "ORDER BY d"}, items); diff != "" {
		t.Error(diff)
	}
	if got := code.From(code.Find("order", "by")).String(); got != "ORDER BY d" {
		t.Errorf("Find stopped at %q", got)
	}
	if got := code.Inside(1).String(); got != "a, order by x" {
		t.Errorf("Inside = %q", got)
	}
}

func TestApplyKeepsLineNumbers(t *testing.T) {
	const text = "a ON\nCLUSTER c\nb"
	code := lex.Code(text)
	if got := lex.Apply(text, []lex.Edit{code[4:].Replace("z"), code[1:4].Replace(""), code[2:3].Replace("overlap")}); got != "a \n\nz" {
		t.Errorf("got %q", got)
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{"SELECT 'a''b\\x4', `c` /* /* d */ */ -- e\n$t$f$t$ 1.5e+3", "(['", "\xff\u2003$$"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tokens, err := lex.Scan(text)
		blank := func(gap string) bool {
			return !strings.ContainsFunc(gap, func(r rune) bool { return !unicode.IsSpace(r) && r != '\uFEFF' && r != '\u200B' })
		}
		end := 0
		for _, token := range tokens {
			if token.Text == "" || token.Pos < end || text[token.Pos:token.End()] != token.Text || !blank(text[end:token.Pos]) {
				t.Fatalf("token %+v does not follow offset %d", token, end)
			}
			end = token.End()
		}
		if err == nil && !blank(text[end:]) {
			t.Fatalf("%q is in no token", text[end:])
		}
		tokens.List()
		tokens.Key()
		for _, written := range []string{lex.Quote(text), lex.Ident(text)} {
			if back, err := lex.Scan(written); err != nil || len(back) != 1 || back[0].Value() != text {
				t.Fatalf("%s does not read back as one token with the value %q", written, text)
			}
		}
	})
}
