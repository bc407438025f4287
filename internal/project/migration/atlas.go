package migration

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// AtlasSum is the file in which Atlas keeps a folder's checksums.
const AtlasSum = "atlas.sum"

var atlas = &Format{
	Name: "atlas",
	mark: func(folder Folder) string {
		if folder.Summed {
			return "the folder has an " + AtlasSum
		}
		return ""
	},
	file:   regexp.MustCompile(`(?i)^([^_]*?)(?:_.*)?\.sql$`),
	byName: true,
	// A checkpoint repeats the files before it, and a server that has run those skips it.
	refine: func(sorted []Migration) []Migration {
		return slices.DeleteFunc(slices.Clone(sorted), func(m Migration) bool {
			_, checkpoint := atlasDirective(m.Text, "checkpoint")
			return checkpoint && m.Path != sorted[0].Path
		})
	},
	write: func(h History, d Draft) []File {
		return []File{{h.version(d.Time, 0) + "_" + d.Name + ".sql", wayBack(d.Down) + join(d.Up)}}
	},
}

// atlasDirective finds -- atlas:NAME among the comments that open a file, and gives its argument.
func atlasDirective(text, name string) (string, bool) {
	for line := range strings.Lines(text) {
		comment, isComment := strings.CutPrefix(line, "--")
		if !isComment {
			break
		}
		if word, argument, _ := strings.Cut(strings.TrimSpace(comment), " "); word == "atlas:"+name {
			return strings.TrimSpace(argument), true
		}
	}
	return "", false
}

var txtarHeader = regexp.MustCompile(`^-- (\S+\.sql) --\s*$`)

// atlasStatements keeps only one part of a file in Atlas's txtar form, and turns
// a delimiter of the file's own into semicolons. Every line stays where it was.
func atlasStatements(text, part string) string {
	if _, archive := atlasDirective(text, "txtar"); archive {
		var out strings.Builder
		section := ""
		for line := range strings.Lines(text) {
			if header := txtarHeader.FindStringSubmatch(line); header != nil {
				section = header[1]
			}
			if section != part {
				line = "\n"
			}
			out.WriteString(line)
		}
		return out.String()
	}
	delimiter, _ := atlasDirective(text, "delimiter")
	if delimiter == "" {
		return text
	}
	delimiter = strings.ReplaceAll(delimiter, `\n`, "\n")
	return strings.ReplaceAll(text, delimiter, ";"+strings.Repeat("\n", strings.Count(delimiter, "\n")))
}

// atlasSum writes the checksums of a folder's SQL files. Each covers the files before it too.
func atlasSum(files []File) string {
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	running, total := sha256.New(), sha256.New()
	var lines strings.Builder
	for _, file := range files {
		name := path.Base(file.Path)
		running.Write([]byte(name))
		if mode, _ := atlasDirective(file.Text, "sum"); mode == "ignore" {
			continue
		}
		running.Write([]byte(file.Text))
		sum := base64.StdEncoding.EncodeToString(running.Sum(nil))
		total.Write([]byte(name + sum))
		fmt.Fprintf(&lines, "%s h1:%s\n", name, sum)
	}
	return "h1:" + base64.StdEncoding.EncodeToString(total.Sum(nil)) + "\n" + lines.String()
}

// Unsummed lists the files that the folder's atlas.sum lacks, or has with another checksum.
func (h History) Unsummed() map[string]bool {
	recorded, stale := map[string]bool{}, map[string]bool{}
	for line := range strings.Lines(h.Sum) {
		recorded[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(atlasSum(slices.Clone(h.Summed))) {
		if name, _, isFile := strings.Cut(line, " h1:"); isFile && !recorded[strings.TrimSpace(line)] {
			stale[path.Join(h.Folder, name)] = true
		}
	}
	return stale
}
