package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// output is where one command writes. It keeps the first error in writing results.
type output struct {
	results, notes io.Writer
	json           bool
	err            error
}

func (o *output) linef(format string, args ...any) {
	if o.err == nil {
		_, o.err = fmt.Fprintf(o.results, format+"\n", args...)
	}
}

func (o *output) notef(format string, args ...any) {
	fmt.Fprintln(o.notes, escapeHidden(fmt.Sprintf(format, args...)))
}

// object writes one JSON line.
func (o *output) object(value any) {
	line, err := marshal(value)
	o.err = cmp.Or(o.err, err)
	o.linef("%s", escapeHidden(string(line)))
}

// marshal leaves <, > and & as they are, so that a message can be found with grep.
func marshal(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(line.Bytes()), err
}

// row is a result that has a form for people, besides its JSON.
type row interface{ cells() []string }

// list writes rows as JSON lines, or as a table under the headings.
func list[R row](o *output, rows []R, headings ...string) {
	t := table{headings: headings}
	var cells [][]string
	for _, r := range rows {
		if o.json {
			o.object(r)
		} else {
			cells = append(cells, r.cells())
		}
	}
	if !o.json {
		t.write(o, cells)
	}
}

// maxPadding keeps one long key from pushing every row aside.
const maxPadding = 48

// table can be written in parts: its headings come once, and its columns only grow.
type table struct {
	headings []string
	widths   []int
}

func (t *table) write(o *output, rows [][]string) {
	if t.widths == nil {
		t.widths = make([]int, len(t.headings))
		rows = append([][]string{t.headings}, rows...)
	}
	for _, cells := range rows {
		for i, cell := range cells[:len(cells)-1] {
			t.widths[i] = max(t.widths[i], min(uniseg.StringWidth(cell), maxPadding))
		}
	}
	for _, cells := range rows {
		var line strings.Builder
		for i, cell := range cells[:len(cells)-1] {
			line.WriteString(cell + strings.Repeat(" ", max(0, t.widths[i]-uniseg.StringWidth(cell))+2))
		}
		o.linef("%s%s", line.String(), cells[len(cells)-1])
	}
}

// absent fills a cell that has no value.
const absent = "-"

func hidden(r rune) bool { return !strconv.IsGraphic(r) }

func visible(text string) bool { return utf8.ValidString(text) && !strings.ContainsFunc(text, hidden) }

// show makes a cell of text from a broker. Whatever could steer a terminal, or be taken for
// something else, is put in double quotes with escapes, which is also how PRODUCE takes it.
func show(text string) string {
	looksMissing := text == "" || text == absent || text == "NULL"
	looksQuoted := strings.HasPrefix(text, `"`)
	if !visible(text) || looksMissing || looksQuoted || text != strings.TrimSpace(text) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// escapeHidden writes control and formatting characters as JSON escapes. JSON's
// own rules let through DEL, the C1 controls and the marks that reverse a line.
func escapeHidden(text string) string {
	if visible(text) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if !hidden(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}

// number is an offset, a count or a broker's id. A negative one is unknown.
type number int64

func (n number) String() string {
	if n < 0 {
		return absent
	}
	return strconv.FormatInt(int64(n), 10)
}

func (n number) MarshalJSON() ([]byte, error) {
	if n < 0 {
		return []byte("null"), nil
	}
	return []byte(n.String()), nil
}

const unknown number = -1

// plus is unknown when either part is.
func (n number) plus(m number) number {
	if n < 0 || m < 0 {
		return unknown
	}
	return n + m
}

func ids(list []int32) string {
	texts := make([]string, len(list))
	for i, id := range list {
		texts[i] = number(id).String()
	}
	return joined(texts, ",")
}

func joined(texts []string, separator string) string {
	if len(texts) == 0 {
		return absent
	}
	return strings.Join(texts, separator)
}

func counted[N ~int | ~int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
