package adopt

import (
	"fmt"
	"path"
	"strings"

	"chgate/internal/project/source"
)

// HowToRecord gives the line to run for each framework that keeps its schema in code.
func HowToRecord(frameworks []source.Framework) string {
	var out strings.Builder
	for _, f := range frameworks {
		where := ""
		if folder := path.Dir(f.File); folder != "." {
			where = " in " + folder
		}
		fmt.Fprintf(&out, "Found %s (%s), which keeps its schema in code. Have it read CLICKHOUSE_URL, and run%s:\n",
			f.Name, f.File, where)
		fmt.Fprintf(&out, "  chgate record --out clickhouse-recording -- %s\n", f.Command)
	}
	if len(frameworks) > 0 {
		out.WriteString("Then run chgate init again, or list that folder under schema: in chgate.yml.\n")
	}
	return out.String()
}
