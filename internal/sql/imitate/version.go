// Package imitate says what an older ClickHouse lacks in a statement, for a sandbox whose engine is
// newer than the version that was asked for. It goes by the engine's own dates and by one table.
package imitate

import (
	"fmt"
	"strconv"
	"strings"
)

// Version is a ClickHouse release without its patch level, as a number: 25.3 is 2503.
// The zero Version stands for one that lacks nothing.
type Version int

// Parse reads "25.3" or "25.3.2.39". Anything else is the zero Version.
func Parse(text string) Version {
	year, rest, _ := strings.Cut(text, ".")
	month, _, _ := strings.Cut(rest, ".")
	major, _ := strconv.Atoi(year)
	minor, _ := strconv.Atoi(month)
	return Version(major*100 + minor)
}

// Oldest is the oldest of some versions.
func Oldest(texts []string) (oldest Version) {
	for _, text := range texts {
		if v := Parse(text); oldest == 0 || v < oldest {
			oldest = v
		}
	}
	return oldest
}

func (v Version) String() string { return fmt.Sprintf("%d.%d", v/100, v%100) }
