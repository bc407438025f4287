package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"
)

// Level is a rule's severity, or a threshold for fail-on.
type Level string

// The levels. Off is only for rules, and Never only for fail-on.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Notice  Level = "notice"
	Off     Level = "off"
	Never   Level = "never"
)

// Policy is the part of chgate.yml that judges a change.
type Policy struct {
	ClickHouse []string
	FailOn     Level
	// Rules has the level of every rule, by name.
	Rules map[string]Level
	Allow []Allow
	// WritersPaused says that clients are stopped while the steps run.
	WritersPaused bool
	// HeavyBytes is the size from which a rewrite is heavy. Zero means DefaultHeavyBytes.
	HeavyBytes int64
}

// DefaultHeavyBytes is the default of heavy-mutation-bytes.
const DefaultHeavyBytes = 100_000_000_000

// Allow accepts a rule's findings on an object, or in the files that match a glob.
type Allow struct {
	Rule   string
	Object string
	File   string
	Reason string
}

// Stricter merges the policies of a change's two sides, so that a change cannot
// switch off its own check. Only the head's allow entries count.
func Stricter(base, head Policy) Policy {
	merged := Policy{FailOn: head.FailOn, Rules: maps.Clone(head.Rules), Allow: head.Allow}
	merged.ClickHouse = sortVersions(slices.Concat(base.ClickHouse, head.ClickHouse))
	merged.WritersPaused = base.WritersPaused && head.WritersPaused
	if base.HeavyBytes != 0 || head.HeavyBytes != 0 {
		merged.HeavyBytes = min(cmp.Or(base.HeavyBytes, DefaultHeavyBytes), cmp.Or(head.HeavyBytes, DefaultHeavyBytes))
	}
	thresholds := []Level{Never, Error, Warning}
	if slices.Index(thresholds, base.FailOn) > slices.Index(thresholds, head.FailOn) {
		merged.FailOn = base.FailOn
	}
	severities := []Level{Off, Notice, Warning, Error}
	for rule, level := range head.Rules {
		if slices.Index(severities, base.Rules[rule]) > slices.Index(severities, level) {
			merged.Rules[rule] = base.Rules[rule]
		}
	}
	return merged
}

var versionForm = regexp.MustCompile(`^\d{2}\.\d{1,2}(\.\d{1,6}){0,2}$`)

// ParseVersions checks a list of ClickHouse versions, whose items may hold commas.
// It returns them oldest first, each once.
func ParseVersions(list []string) ([]string, error) {
	if len(list) == 0 {
		return nil, errors.New("name at least one ClickHouse version, such as 26.3")
	}
	versions := strings.Split(strings.Join(list, ","), ",")
	for i, version := range versions {
		versions[i] = strings.TrimSpace(version)
		if !versionForm.MatchString(versions[i]) {
			return nil, fmt.Errorf("%q is not a ClickHouse version; write it as 26.3 or 26.3.2.3", versions[i])
		}
	}
	return sortVersions(versions), nil
}

func sortVersions(versions []string) []string {
	numbers := func(version string) (parts []int) {
		for part := range strings.SplitSeq(version, ".") {
			n, _ := strconv.Atoi(part)
			parts = append(parts, n)
		}
		return parts
	}
	slices.SortFunc(versions, func(a, b string) int { return slices.Compare(numbers(a), numbers(b)) })
	return slices.Compact(versions)
}

// parseSize reads a number of bytes, or a size such as 100GB or 2 TiB.
func parseSize(what, text string) (int64, error) {
	parse := units.FromHumanSize
	if strings.ContainsAny(text, "iI") {
		parse = units.RAMInBytes
	}
	size, err := parse(strings.ReplaceAll(strings.TrimSpace(text), "_", ""))
	if err != nil || size <= 0 {
		return 0, fmt.Errorf("%s is %.60q; it must be a size above zero, such as 100GB or 500000000", what, text)
	}
	return size, nil
}

// ParseFailOn checks a threshold for fail-on.
func ParseFailOn(text string) (Level, error) {
	return oneOf("fail-on", text, Error, Warning, Never)
}

// CheckRule refuses a name that is not among rules, and names the nearest that is.
func CheckRule(name string, rules map[string]Level) error {
	if _, known := rules[name]; known {
		return nil
	}
	return Unknown("rule", name, slices.Sorted(maps.Keys(rules)))
}
