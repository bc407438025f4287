package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Unknown is the error for a name that is not among the valid ones. It suggests the nearest.
func Unknown(what, name string, valid []string) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %.60q", what, name)
	}
	typed := fmt.Sprintf("%.60s", strings.ToLower(name))
	nearest := slices.MinFunc(valid, func(a, b string) int {
		return levenshtein.ComputeDistance(typed, a) - levenshtein.ComputeDistance(typed, b)
	})
	return fmt.Errorf("unknown %s %.60q; did you mean %q?", what, name, nearest)
}

func oneOf[T ~string](what, text string, valid ...T) (T, error) {
	if value := T(strings.ToLower(strings.TrimSpace(text))); slices.Contains(valid, value) {
		return value, nil
	}
	names := make([]string, len(valid))
	for i, value := range valid {
		names[i] = string(value)
	}
	last := len(names) - 1
	return "", fmt.Errorf("%s is %.60q; it must be %s or %s", what, text, strings.Join(names[:last], ", "), names[last])
}
