package compare

import (
	"strings"
	"testing"
)

func bagOf(values string) Bag {
	b := Bag{}
	for value := range strings.SplitSeq(values, "|") {
		b[value]++
	}
	return b
}

func TestDamage(t *testing.T) {
	for _, c := range []struct {
		before, after string
		hasDefault    bool
		want          string // the damaged value, or empty for one that is only changed
	}{
		{"1000|18446744073709551615", "1000|65535", false, "18446744073709551615"},
		{"1000|-1", "1000|4294967295", false, "-1"},
		{"1000|1001", "2000|2002", false, ""},
		{"1000|1001", "1256|1257", false, ""},
		{"1000|1001|18446744073709551615", "100000|100100|18446744073709551516", false, ""},
		{"a|b", "|", false, "a"},
		{"a|b", "none|none", true, "a"},
		{"1200|1201", "1|1", false, ""},
		{"a|", `a|\N`, false, ""},
		{`a|\N`, "a|", false, `\N`},
		{"click|view", "cli|vie", false, "click"},
		{"click|view", "v2:click|v2:view", false, ""},
		{"0.123456789012|2", "0.12345679|2", false, "0.123456789012"},
		{"2040-06-15 11:59:58.5", "2040-06-15 11:59:58", false, "2040-06-15 11:59:58.5"},
		{"a|b", "a|" + NoMember, false, "b"},
	} {
		got := ""
		if example := Damage(bagOf(c.before), bagOf(c.after), c.hasDefault); example != nil {
			got = example.Before
		}
		if got != c.want {
			t.Errorf("%s to %s: got %q, want %q", c.before, c.after, got, c.want)
		}
	}
}
