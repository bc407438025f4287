// Package version says which chgate this is.
package version

import "runtime/debug"

// release is set by the linker: -ldflags "-X chgate/internal/check/version.release=v1.2.3".
var release string

// String is a release's tag, the version that Go derives from a clone's commit, or "devel".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
