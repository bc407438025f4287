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

// atlasSumFile is where Atlas keeps a folder's checksums. History.Verify checks it, whichever tool's files it covers.
const atlasSumFile = "atlas.sum"

var atlas = &Tool{
	Name:   "atlas",
	Ledger: []string{"atlas_schema_revisions"},
	UsedIn: regexp.MustCompile(`ariga|\batlas\s+migrate\b`),
	Detect: func(folder Folder) string {
		if folder.Tree.Has(path.Join(folder.Path, atlasSumFile)) {
			return "the folder has an " + atlasSumFile
		}
		return ""
	},
	Order: Order{file: regexp.MustCompile(`(?i)^([^_]*?)(?:_.*)?\.sql$`), byName: true, refine: withoutCheckpoints},
	Parse: parseAtlas,
	Gaps:  atlasChecks,
	Write: func(h History, d Draft) []File {
		return []File{{Path: h.version(d.Time, 0) + "_" + d.Name + ".sql", Text: wayBack(d.Down) + join(d.Up)}}
	},
}

// withoutCheckpoints leaves out a file that repeats those before it, since a server that has run those skips it.
func withoutCheckpoints(_ Folder, sorted []Migration) []Migration {
	return slices.DeleteFunc(slices.Clone(sorted), func(m Migration) bool {
		_, isCheckpoint := atlasDirective(m.Text, "checkpoint")
		return isCheckpoint && m.Path != sorted[0].Path
	})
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

var (
	atlasDialect = dialect{quotes: "'\"`", escapable: "'\"`", lineComments: true, brackets: true, skipsEmpty: true}
	atlasEscapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t")
	atlasMiscuts = miscuts{
		several: advice{
			"Atlas cuts this file only at its atlas:delimiter, and the server takes one statement in a query",
			"Put the delimiter between the statements, or delete the atlas:delimiter line",
		},
		short: advice{
			"Atlas cuts the statement at this delimiter, which is inside a string or a comment",
			"Choose a delimiter that the statements do not hold",
		},
		empty: advice{"Atlas sends this comment as a query, which the server refuses", "Start the comment with --"},
	}
)

// parseAtlas takes Atlas to read SQL as the server does, since its ClickHouse driver is not public.
// Only a file with a delimiter of its own can then be cut wrongly.
func parseAtlas(text string, way Direction) Section {
	if isAtlasArchive(text) {
		return byMarks(text, way, atlasArchiveMark)
	}
	section := unmarked(withAtlasDelimiter(text), way)
	if delimiter := atlasDelimiter(text); delimiter != "" && way == Up {
		return section.sentAs(atlasDialect.cut(text, delimiter), atlasMiscuts)
	}
	return section
}

func atlasDelimiter(text string) string {
	delimiter, _ := atlasDirective(text, "delimiter")
	return atlasEscapes.Replace(delimiter)
}

var notLineBreak = regexp.MustCompile(`[^\n]`)

// withAtlasDelimiter puts semicolons in the place of a file's own delimiter. Every line stays where it was.
func withAtlasDelimiter(text string) string {
	delimiter := atlasDelimiter(text)
	if delimiter == "" {
		return text
	}
	blank := notLineBreak.ReplaceAllString(delimiter, " ")
	ending := ";" + strings.TrimPrefix(blank, " ")
	var statements []string
	for _, p := range atlasDialect.pieces(text, delimiter) {
		statements = append(statements, text[p.pos:p.end])
	}
	return strings.Join(statements, ending)
}

// isAtlasArchive reports whether a file is in Atlas's txtar form, which holds several files under headers.
func isAtlasArchive(text string) bool {
	_, isArchive := atlasDirective(text, "txtar")
	return isArchive
}

var atlasArchiveHeader = regexp.MustCompile(`^-- (\S+\.sql) --\s*$|^--\s*atlas:txtar`)

func atlasArchiveMark(line string) mark {
	switch header := atlasArchiveHeader.FindStringSubmatch(line); {
	case header == nil:
		return noMark
	case header[1] == "migration.sql":
		return startsUp
	case header[1] == "down.sql":
		return startsDown
	}
	return startsNeither
}

var atlasChecksHeader = regexp.MustCompile(`(?m)^-- checks\S*\.sql --`)

// atlasChecks finds the assertions that Atlas runs on production's rows before a migration.
func atlasChecks(_ History, m Migration) []Gap {
	at := atlasChecksHeader.FindStringIndex(m.Text)
	if at == nil || !isAtlasArchive(m.Text) {
		return nil
	}
	return []Gap{{
		File: m.Path, Line: 1 + strings.Count(m.Text[:at[0]], "\n"),
		Consequence: fmt.Sprintf("the checks of %s were not tried, and the migration was rehearsed as if they pass", m.Path),
		Cause:       "Atlas runs them on each server first, and stops if one fails.",
		Fix:         "Run their queries on production.",
	}}
}

// atlasSums is a folder's atlas.sum, and the files that it should cover.
type atlasSums struct {
	saved string
	// files have their exact bytes as their Text.
	files []File
}

func readAtlasSums(folder Folder, names []string) *atlasSums {
	if !slices.Contains(names, atlasSumFile) {
		return nil
	}
	sums := &atlasSums{saved: folder.read(path.Join(folder.Path, atlasSumFile))}
	for _, name := range names {
		if file := path.Join(folder.Path, name); path.Ext(name) == ".sql" {
			sums.files = append(sums.files, File{Path: file, Text: folder.read(file)})
		}
	}
	return sums
}

func (s *atlasSums) recorded() string { return strings.ReplaceAll(s.saved, "\r\n", "\n") }

// with writes the atlas.sum of the folder with some files added or replaced. Each checksum covers the files before it too.
func (s *atlasSums) with(more ...File) string {
	files := slices.Concat(more, s.files)
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	files = slices.CompactFunc(files, func(a, b File) bool { return a.Path == b.Path })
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

func (s *atlasSums) areCurrent() bool {
	return s != nil && strings.TrimSuffix(s.recorded(), "\n")+"\n" == s.with()
}

const atlasRehash = "Run atlas migrate hash, and commit atlas.sum"

var (
	atlasStaleFile = advice{"Atlas refuses the folder, since atlas.sum does not hold this file's checksum", atlasRehash}
	atlasNoSum     = advice{"Atlas refuses a folder that has no atlas.sum", atlasRehash}
	atlasStaleSum  = advice{"Atlas refuses the folder, since atlas.sum is not what it would write for these files", atlasRehash}
)

// verifyAtlasSum requires the whole of atlas.sum to be what Atlas would write. If the base's is stale too,
// and the change leaves it so, the project does not keep the file: Atlas cannot be what deploys the folder.
func verifyAtlasSum(base, head History) []Fault {
	if head.sums == nil && head.Tool == atlas && len(head.Migrations) > 0 && base.sums.areCurrent() {
		return []Fault{atlasNoSum.in(head.Migrations[0].Path, 1, FolderRefused)}
	}
	if head.sums == nil || head.sums.areCurrent() {
		return nil
	}
	if isNotKept := base.sums != nil && !base.sums.areCurrent() && base.sums.recorded() == head.sums.recorded(); isNotKept {
		return nil
	}
	recorded := map[string]bool{}
	for line := range strings.SplitSeq(head.sums.recorded(), "\n") {
		recorded[line] = true
	}
	for line := range strings.SplitSeq(head.sums.with(), "\n") {
		if name, _, isFile := strings.Cut(line, " h1:"); isFile && !recorded[line] {
			return []Fault{atlasStaleFile.in(path.Join(head.Folder, name), 1, FolderRefused)}
		}
	}
	return []Fault{atlasStaleSum.in(path.Join(head.Folder, atlasSumFile), 1, FolderRefused)}
}
