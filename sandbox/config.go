package sandbox

import (
	"bytes"
	"embed"
	"fmt"
	"regexp"
	"strconv"
	"text/template"
)

//go:embed config/*.xml
var configFiles embed.FS

var configTemplates = template.Must(template.ParseFS(configFiles, "config/*.xml"))

// serverConfig fills the templates in config/, which both kinds of sandbox share.
type serverConfig struct {
	Embedded    bool
	TestBuild   bool    // the embedded engine is an older build that a test chose
	Version     version // as requested
	KeepRows    bool
	Interactive bool
	OffsetReset string
	// Root holds the folders of user files and format schemas.
	Root   string
	Broker string
	// NativePort is the port of the cluster's node, and KeeperPort is 0 without a Keeper.
	NativePort, KeeperPort uint16
	// Reachable lists each host:port that the server may be sent to.
	Reachable []string
	// Password is empty when embedded, where the HTTP handler checks it.
	Password string
	Users    []User
}

// Cluster is for the templates.
func (serverConfig) Cluster() string { return Cluster }

func (c serverConfig) render(name string) ([]byte, error) {
	var buf bytes.Buffer
	err := configTemplates.ExecuteTemplate(&buf, name, c)
	return buf.Bytes(), err
}

// version is a ClickHouse release, without its patch level.
type version struct{ major, minor int }

var versionPattern = regexp.MustCompile(`^(\d\d)\.(\d\d?)(\.\d+){0,2}$`)

func parseVersion(text string) (version, error) {
	m := versionPattern.FindStringSubmatch(text)
	if m == nil {
		return version{}, fmt.Errorf("%q is not a ClickHouse version such as 26.3", text)
	}
	major, _ := strconv.Atoi(m[1])
	minor, _ := strconv.Atoi(m[2])
	return version{major, minor}, nil
}

func (v version) String() string { return fmt.Sprintf("%d.%d", v.major, v.minor) }

func (v version) AtLeast(major, minor int) bool {
	return v.major > major || v.major == major && v.minor >= minor
}
