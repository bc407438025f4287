package migration

import (
	"fmt"
	"math/big"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"chgate/internal/sql/lex"
)

// Draft is a migration to be written.
type Draft struct {
	Name string
	// Up and Down are statements, each with any comments above it. Down may be empty.
	Up, Down []string
	Time     time.Time
}

var notInName = regexp.MustCompile(`[^\pL\pN]+`)

// Next returns the files that add a draft to the history, in its format and numbering.
// All are new, but for those that it Extends.
func (h History) Next(d Draft) ([]File, error) {
	name := d.Name
	if d.Name = strings.Trim(notInName.ReplaceAllString(name, "_"), "_"); d.Name == "" {
		return nil, fmt.Errorf("%q cannot name a migration; use letters and digits", name)
	}
	if len(d.Up) == 0 {
		return nil, fmt.Errorf("the migration %s would hold no statement", d.Name)
	}
	files := h.Tool.Write(h, d)
	for i, file := range files {
		if slices.Contains(h.names, file.Path) && !h.Extends(file.Path) {
			return nil, fmt.Errorf("%s already exists", path.Join(h.Folder, file.Path))
		}
		files[i].Path = path.Join(h.Folder, file.Path)
	}
	if err := h.checkSortsLast(files); err != nil {
		return nil, err
	}
	if h.sums != nil {
		files = append(files, File{Path: path.Join(h.Folder, atlasSumFile), Text: h.sums.with(files...)})
	}
	return files, nil
}

func (h History) checkSortsLast(files []File) error {
	if h.Tool.ByChangeset {
		return nil
	}
	added, _ := h.Tool.Sort(Folder{Files: files})
	for _, m := range h.Migrations {
		if !m.Repeatable && h.Tool.Compare(added[0], m) <= 0 {
			return fmt.Errorf("the next migration, %s, would sort before %s", added[0].Path, m.Path)
		}
	}
	return nil
}

// Extends reports whether Next may give a new text for a file of this name that exists.
func (h History) Extends(name string) bool {
	changelog, extends := h.extendedChangelog()
	return name == atlasSumFile || extends && path.Base(changelog.Path) == name
}

// last is the newest migration that has a version, or the zero value.
func (h History) last() Migration {
	for _, m := range slices.Backward(h.Migrations) {
		if m.Version != "" {
			return m
		}
	}
	return Migration{}
}

// clocks are the ways in which a version tells the time.
var clocks = []struct {
	layout string
	step   time.Duration
}{
	{"20060102150405", time.Second},
	{"20060102_150405", time.Second},
	{"2006.01.02.15.04.05", time.Second},
	{"200601021504", time.Minute},
	{"20060102", 24 * time.Hour},
	{"2006-01-02", 24 * time.Hour},
	{"2006_01_02", 24 * time.Hour},
}

var lastNumber = regexp.MustCompile(`^(.*?)(\d+)$`)

// version is that of the nth new migration, from 0. It goes on as the history does:
// with the time, or by counting at the same width.
func (h History) version(now time.Time, n int) string {
	parts := lastNumber.FindStringSubmatch(h.last().Version)
	if parts == nil {
		return fmt.Sprintf("%04d", n+1)
	}
	for _, clock := range clocks {
		if last, err := time.Parse(clock.layout, parts[0]); err == nil && last.Year() >= 2000 {
			next := slices.MaxFunc([]time.Time{now, last.Add(clock.step)}, time.Time.Compare)
			return next.Add(time.Duration(n) * clock.step).UTC().Format(clock.layout)
		}
	}
	prefix, digits := parts[1], parts[2]
	next, _ := new(big.Int).SetString(digits, 10)
	next.Add(next, big.NewInt(1))
	if isUnixTime := len(digits) == 10 && digits[0] == '1'; isUnixTime && next.Int64() < now.Unix() {
		next.SetInt64(now.Unix())
	}
	return fmt.Sprintf("%s%0*d", prefix, len(digits), next.Add(next, big.NewInt(int64(n))))
}

// join ends each statement with a semicolon, which goes before any comment that follows it.
func join(statements []string) string {
	var out []string
	for _, statement := range statements {
		statement = strings.TrimSpace(statement)
		if code := lex.Code(statement); len(code) > 0 && !code[len(code)-1].Is(";") {
			end := code[len(code)-1].End()
			statement = statement[:end] + ";" + statement[end:]
		}
		out = append(out, statement+"\n")
	}
	return strings.Join(out, "\n")
}

// wayBack keeps down statements as a comment, where the tool has no place for them.
func wayBack(down []string) string {
	if len(down) == 0 {
		return ""
	}
	lines := []string{"-- To undo this migration, run:"}
	for line := range strings.Lines(join(down)) {
		lines = append(lines, strings.TrimSpace("--   "+line))
	}
	return strings.Join(lines, "\n") + "\n\n"
}

// oneEach splits a draft into one for each up statement, for a tool that sends a whole file
// as one query. Rolling them all back, newest first, runs the down statements in order.
func oneEach(d Draft) []Draft {
	drafts := make([]Draft, len(d.Up))
	for i, statement := range d.Up {
		drafts[i] = Draft{Name: d.Name, Time: d.Time, Up: []string{statement}}
		if len(d.Up) > 1 {
			drafts[i].Name = fmt.Sprintf("%s_%d", d.Name, i+1)
		}
		if back := len(d.Up) - 1 - i; back < len(d.Down) && len(d.Down) <= len(d.Up) {
			drafts[i].Down = d.Down[back : back+1]
		}
	}
	if len(d.Down) > len(d.Up) {
		// With no semicolons in the comment, the file stays one statement however a tool splits it.
		drafts[0].Up[0] = strings.ReplaceAll(wayBack(d.Down), ";\n", "\n") + d.Up[0]
	}
	return drafts
}
