package production

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"chgate/internal/sql/ddl"
)

// Bytes writes a size as people say it, in the decimal units of ClickHouse's limits.
func Bytes(n uint64) string {
	size, unit := float64(n), "bytes"
	for _, larger := range []string{"kB", "MB", "GB", "TB", "PB"} {
		if size < 999.95 {
			break
		}
		size, unit = size/1000, larger
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + unit
}

// Amount writes a count with its noun, as "41,200 reads" or "4 billion rows".
func Amount(n uint64, noun string) string {
	short := func(unit float64) string { return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(n)/unit), ".0") }
	switch {
	case n == 1:
		return "1 " + noun
	case n < 1e3:
		return strconv.FormatUint(n, 10) + " " + noun + "s"
	case n < 1e6:
		return fmt.Sprintf("%d,%03d %ss", n/1000, n%1000, noun)
	case n < 1e9:
		return short(1e6) + " million " + noun + "s"
	}
	return short(1e9) + " billion " + noun + "s"
}

// Holds is a sentence on the real size of a table, or of one column if that is given. It is empty if the survey lacks it.
func (s *Survey) Holds(name ddl.Name, column string) string {
	table := s.Table(name)
	var sizes []string
	if table.Rows.Known {
		sizes = append(sizes, Amount(table.Rows.N, "row"))
	}
	if table.Bytes.Known && column == "" {
		sizes = append(sizes, Bytes(table.Bytes.N))
	}
	switch bytes := table.Columns[column].Bytes; {
	case bytes.Known && len(sizes) > 0:
		return fmt.Sprintf("In production, the column holds %s in %s.", Bytes(bytes.N), sizes[0])
	case bytes.Known:
		return fmt.Sprintf("In production, the column holds %s.", Bytes(bytes.N))
	case len(sizes) > 0:
		return fmt.Sprintf("In production, %s holds %s.", name, strings.Join(sizes, " in "))
	}
	return ""
}

// staleAfter is the age in days at which a report asks for a new survey.
const staleAfter = 60

// Notes tell a report's reader how far to trust the figures. The age is counted up to the date of the
// change, which may be zero, and not by the clock: a report is the same whenever it is made.
func (s *Survey) Notes(path string, change time.Time) []string {
	if s == nil {
		return nil
	}
	note := "Production's figures are from " + path
	age := int(change.Sub(s.Taken).Hours() / 24)
	switch {
	case s.Taken.IsZero():
		note += ", which does not say how old it is."
	case age < 1:
		note += fmt.Sprintf(", taken on %s.", s.Taken.Format(time.DateOnly))
	default:
		note += fmt.Sprintf(", taken on %s, %s before this change.", s.Taken.Format(time.DateOnly), Amount(uint64(age), "day"))
		if age > staleAfter {
			note += " Refresh it with chgate survey."
		}
	}
	if s.Days > 0 {
		note += fmt.Sprintf(" Its counts cover %s.", Amount(uint64(s.Days), "day"))
	}
	if s.isShort() {
		note += " That is too few to show that anything is unused."
	}
	notes := []string{note}
	for _, missing := range s.Missing {
		notes = append(notes, path+": "+missing)
	}
	return notes
}
