package ddl

import (
	"strings"
	"testing"
)

func TestExpired(t *testing.T) {
	passed := func(moment, filter string) string {
		return strings.NewReplacer("M", moment, "F", filter).Replace("ifNull(toDateTime64(M, 0) <= T AND toDateTime64(M, 0) != toDateTime(0)F, 0)")
	}
	for ttl, want := range map[string]string{
		"":                                "",
		"d + 1":                           passed("d + 1", ""),
		"d + 1 DELETE WHERE x = 1":        passed("d + 1", " AND (x = 1)"),
		"d + 1 TO VOLUME 'cold', d + 2":   passed("d + 2", ""),
		"d + 1 RECOMPRESS CODEC(ZSTD(9))": "",
		"d + 1 GROUP BY a, b SET x = x + 1, y = max(y), d + 2": passed("d + 1", "") + " OR " + passed("d + 2", ""),
	} {
		if got := Expired(ttl, "T"); got != want {
			t.Errorf("%q: got %q, want %q", ttl, got, want)
		}
	}
}
