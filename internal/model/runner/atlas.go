package runner

import (
	"regexp"
	"strings"
)

// atlas is taken to read SQL as the server does, since its ClickHouse driver is not public.
// That leaves a file with a delimiter of its own, at which alone Atlas cuts.
var atlas = mode{
	cut: cutAsAtlas,
	several: advice{
		"Atlas cuts this file only at its atlas:delimiter, and the server takes one statement in a query",
		"Put the delimiter between the statements, or delete the atlas:delimiter line",
	},
	short: advice{"Atlas cuts the statement at this delimiter, which is inside a string or a comment", "Choose a delimiter that the statements do not hold"},
	empty: advice{"Atlas sends this comment as a query, which the server refuses", "Start the comment with --"},
}

var (
	atlasDelimiter = regexp.MustCompile(`^-- atlas:delimiter +(\S[^\r\n]*)`)
	atlasEscapes   = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t")
	atlasSum       = advice{"Atlas refuses the folder, since atlas.sum does not hold this file's checksum", "Run atlas migrate hash, and commit atlas.sum"}
)

func cutAsAtlas(text string, way direction) ([]query, *Fault) {
	directive := atlasDelimiter.FindStringSubmatch(text)
	if directive == nil || way == down {
		return nil, nil
	}
	d := dialect{quotes: "'\"`", escapable: "'\"`", lineComments: true, brackets: true, skipsEmpty: true}
	return d.cut(text[len(directive[0]):], atlasEscapes.Replace(directive[1])), nil
}
