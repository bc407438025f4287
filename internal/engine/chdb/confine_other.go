//go:build !linux

package chdb

// confine has nothing to work with outside Linux.
func confine(Config) error { return nil }

// LandlockVersion is 0: only Linux has Landlock.
func LandlockVersion() int { return 0 }
