package adopt

import (
	"fmt"
	"path"
	"strings"

	"chgate/internal/project/source"
)

// Summary says what was found and written, and what is left to do by hand.
func Summary(s *source.Discovery, files []File) string {
	var out strings.Builder
	for _, l := range s.Layouts {
		fmt.Fprintf(&out, "Found %s: %s (%s).\n", l.Path, l.Kind, l.Why)
	}
	for _, folder := range s.Unusable {
		fmt.Fprintf(&out, "Left out %s: its migrations cannot run from an empty server, "+
			"and the declared schema holds their result.\n", folder)
	}
	for _, file := range files {
		if file.Kept {
			fmt.Fprintf(&out, "Kept %s, which already exists.\n", file.Path)
			continue
		}
		fmt.Fprintf(&out, "Wrote %s.\n", file.Path)
		if path.Base(path.Dir(file.Path)) == "workflows" {
			out.WriteString("  Replace OWNER with the account that holds your copy of chgate, " +
				"and REF with a release tag such as v1.0.0:\n" +
				"  at a tag the action downloads the binary, and at any other ref it builds it.\n")
			continue
		}
		if len(s.Queries) > 0 {
			fmt.Fprintf(&out, "  To check the applications' queries too, uncomment queries: (%s).\n",
				strings.Join(s.Queries, ", "))
		}
		for _, v := range s.Variables {
			if v.Needed {
				fmt.Fprintf(&out, "  Set %s under vars: %s:%d needs a value.\n", v.Name, v.File, v.Line)
			}
		}
	}
	return out.String()
}
