package compare

import (
	"cmp"
	"slices"
	"strings"
)

// Steady is a value as a report may show it. A UUID that the server has made up differs in every run, so it is
// only named. The UUIDs of generated rows have a fixed middle, and stay as they are.
func Steady(value string) string {
	const length, versionAt, generatedMiddle = 36, 14, "-0000-4000-8000-"
	isUUID := len(value) == length && value[8] == '-' && value[13] == '-' && value[18] == '-' && value[23] == '-'
	if isUUID && (value[versionAt] == '4' || value[versionAt] == '7') && !strings.Contains(value, generatedMiddle) {
		return "(a UUID)"
	}
	return value
}

// Order compares rows so that the same one comes first in every run: made-up UUIDs only break a tie.
func Order(a, b []string) int {
	steadily := func(x, y string) int { return strings.Compare(Steady(x), Steady(y)) }
	return cmp.Or(slices.CompareFunc(a, b, steadily), slices.Compare(a, b))
}
