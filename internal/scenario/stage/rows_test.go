package stage

import (
	"testing"

	"chgate/internal/sql/chtype"
)

func TestSpellingIgnoresWidthAndKeepsText(t *testing.T) {
	for _, c := range []struct{ columnType, value, want string }{
		{"DateTime64(3)", "2040-06-15 11:59:50.000", "2040-06-15 11:59:50"},
		{"DateTime64(3)", "2040-06-15 11:59:50.120", "2040-06-15 11:59:50.12"},
		{"DateTime", "2040-06-15 11:50:00", "2040-06-15 11:50:00"},
		{"DateTime64(3)", "2040-06-15 00:00:00.000", "2040-06-15"},
		{"Array(DateTime)", "['2040-06-15 00:00:00']", "['2040-06-15']"},
		{"Bool", "true", "1"},
		{"UInt64", "1000", "1000"},
		{"FixedString(4)", "ab\x00\x00", "ab"},
		{"String", "host:8000", "host:8000"},
		{"String", "true", "true"},
	} {
		if got := speller(chtype.Parse(c.columnType))(c.value); got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.columnType, c.value, got, c.want)
		}
	}
}
