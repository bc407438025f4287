// Package lists has the few operations on slices that package slices lacks.
package lists

import "slices"

// Where is a new list of the items that keep accepts.
func Where[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Overlap reports whether two lists have an item in common.
func Overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}
