package production

import (
	"strings"
	"testing"
	"time"

	"chgate/internal/sql/ddl"
)

func TestWords(t *testing.T) {
	events := ddl.Name{Database: "shop", Object: "events"}
	note := func(s *Survey, change time.Time) string { return strings.Join(s.Notes("p.yml", change), "|") }
	for _, c := range []struct{ got, want string }{
		{Bytes(999), "999 bytes"},
		{Bytes(999_999), "1 MB"},
		{Bytes(1_250_000_000_001), "1.3 TB"},
		{Amount(1, "read"), "1 read"},
		{Amount(41_005, "read"), "41,005 reads"},
		{sampled.Holds(events, ""), "In production, shop.events holds 4 billion rows in 800 GB."},
		{sampled.Holds(events, "amount"), "In production, the column holds 9 GB in 4 billion rows."},
		{sampled.Holds(events, "other"), "In production, shop.events holds 4 billion rows."},
		{sampled.Holds(ddl.Name{Database: "shop", Object: "countries"}, ""), ""},
		{note(nil, sampled.Taken), ""},
		{note(sampled, time.Time{}), "Production's figures are from p.yml, taken on 2026-03-31. Its counts cover 14 days."},
		{note(sampled, sampled.Taken.AddDate(0, 0, 61)),
			"Production's figures are from p.yml, taken on 2026-03-31, 61 days before this change. Refresh it with chgate survey. Its counts cover 14 days."},
		{note(&Survey{Missing: []string{"No log."}}, sampled.Taken), "Production's figures are from p.yml, which does not say how old it is.|p.yml: No log."},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
