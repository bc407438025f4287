package chdb

import (
	"fmt"
	"runtime"
)

// release is one published build of the library.
type release struct {
	major, minor int            // of ClickHouse
	packages     map[string]pin // by platform
}

// pin is a package's version and integrity value, and the size of the library in it where that is known.
type pin struct {
	version, digest string
	size            int64
}

// releases is ordered, oldest first.
var releases = []release{
	{26, 5, map[string]pin{
		"linux-x64-gnu": {"26.5.3", "sha512-fPrLmRt5Moor9yGz4mazbrNje4t7X9KB2mTGkXFWRxRBs2iKy8yh6jx11xsa0Qr3iDFMU/yHqd+bVdYJXu3QaQ==", 559044752},
		// These are the newest whose digests chDB has published, in the package-lock.json of chdb-io/chdb-node.
		"linux-arm64-gnu": {"26.5.2", "sha512-BayHMFnyxGp3/na9Wz3jfhXk6SxY+Kxv3u7pVsZ67JViDkAhMdVTGAcGvNbv9HESrC65mk0r4yjhaz5HB9pEGg==", 0},
		"darwin-arm64":    {"26.5.2", "sha512-dJGw6uLmBQegU0ddWsG2N9E+uSKCW0CJqYBZK5qlz+D9hXxGGnm7Ox8Uo/nQ870Q/1qKbrTF2Zp9BOEHokluhQ==", 0},
		"darwin-x64":      {"26.5.2", "sha512-uY1AHR2oZyEBG1fKT24JrYO/UK8fmKNXYA7pp3jfIuKTEetz2ssIrImRJb8zMRIMWQkFcso8CwpIYrmQ0PleSg==", 0},
	}},
	{26, 7, map[string]pin{
		"linux-x64-gnu": {"26.7.3-stable.1", "sha512-XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw==", 566330096},
	}},
}

// npmPlatforms maps Go's name of a platform to the suffix of its package.
var npmPlatforms = map[string]string{
	"linux/amd64":  "linux-x64-gnu",
	"linux/arm64":  "linux-arm64-gnu",
	"darwin/amd64": "darwin-x64",
	"darwin/arm64": "darwin-arm64",
}

const otherWays = "set CHGATE_ENGINE_LIB to a libchdb of your own, or use --sandbox containers"

// build is one release for one platform.
type build struct {
	platform string
	pin
}

func (b build) spec() string { return "@chdb/lib-" + b.platform + "@" + b.version }

// chooseBuild returns the oldest engine that is not older than the request.
func chooseBuild(major, minor int, goPlatform string) (build, error) {
	for _, r := range releases {
		if r.major < major || r.major == major && r.minor < minor {
			continue
		}
		platform := npmPlatforms[goPlatform]
		if r.packages[platform].digest == "" {
			return build{}, fmt.Errorf("chgate has no digest to verify the embedded engine %d.%d for %s: %s", r.major, r.minor, goPlatform, otherWays)
		}
		return build{platform, r.packages[platform]}, nil
	}
	newest := releases[len(releases)-1]
	return build{}, fmt.Errorf("ClickHouse %d.%d is newer than the newest embedded engine, %d.%d: %s", major, minor, newest.major, newest.minor, otherWays)
}

const thisPlatform = runtime.GOOS + "/" + runtime.GOARCH
