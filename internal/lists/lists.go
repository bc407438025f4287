// Package lists has the few operations on slices that package slices lacks.
package lists

import "slices"

// Where is a new list of the items that keep accepts.
func Where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Overlap reports whether two lists have an item in common.
func Overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}
