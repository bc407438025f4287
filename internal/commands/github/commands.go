package github

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"chgate/report"
)

// GitHub's limits. Each is given in bytes, which are never fewer than characters.
const (
	SummaryLimit = 1 << 20
	// CommentLimit leaves room for the marker within 65,536.
	CommentLimit    = 65_000
	annotationLimit = 4_000
	// A step shows ten annotations of each level. One is kept for chgate's own messages.
	mostAnnotations = 9
)

var (
	dataEscaper     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscaper = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// StopCommands makes the runner read what is written to log as plain text, until resume is called.
func StopCommands(log io.Writer) (resume func()) {
	token := rand.Text()
	fmt.Fprintf(log, "::stop-commands::%s\n", token)
	return func() { fmt.Fprintf(log, "::%s::\n", token) }
}

// Inert makes text safe to print after a prefix while commands are read. The runner
// looks for "::" at the start of a line, and for "##[" anywhere.
func Inert(text string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(report.Printable(text)), " "), "##[", "## [")
}

type annotation struct {
	level          report.Severity
	title, message string
	file           string
	line           int
}

func (a annotation) write(log io.Writer) {
	properties := "title=" + propertyEscaper.Replace(a.title)
	if a.file != "" {
		properties += ",file=" + propertyEscaper.Replace(report.Printable(a.file))
		if a.line > 0 {
			properties += fmt.Sprint(",line=", a.line)
		}
	}
	message := report.Printable(a.message)
	if len(message) > annotationLimit {
		message = strings.ToValidUTF8(message[:annotationLimit], "") + "…"
	}
	fmt.Fprintf(log, "::%s %s::%s\n", a.level, properties, dataEscaper.Replace(message))
}

// Warn shows a warning on the run's page.
func Warn(log io.Writer, message string) {
	annotation{level: report.Warning, title: "chgate", message: message}.write(log)
}

// Annotate marks the findings on their lines of head, as many as GitHub shows.
func Annotate(log io.Writer, r *report.Report, head Tree) {
	if r.Verdict == report.Errored {
		annotation{level: report.Error, title: "chgate could not check", message: r.Error}.write(log)
	}
	shown, hidden := map[report.Severity]int{}, 0
	for _, f := range r.Ranked() {
		a := annotation{level: f.Severity, title: "chgate: " + f.Rule, message: f.Message}
		if f.Allowed != "" {
			a.level = report.Notice
			a.message += "\nAccepted: " + f.Allowed
		} else if f.Fix != "" {
			a.message += "\nFix: " + f.Fix
		}
		if f.File != "" && !f.InBase && head.Commit != "" {
			a.file, a.line = path.Join(head.Root, f.File), f.Line
		}
		if shown[a.level]++; shown[a.level] > mostAnnotations {
			hidden++
		} else {
			a.write(log)
		}
	}
	if hidden > 0 {
		message := fmt.Sprintf("Findings without an annotation: %d. The summary has them.", hidden)
		annotation{level: report.Notice, title: "chgate", message: message}.write(log)
	}
}

// Output is one of a step's outputs.
type Output struct{ Name, Value string }

// SetOutputs hands values to later steps.
func (r *Run) SetOutputs(outputs []Output) error {
	var b strings.Builder
	for _, o := range outputs {
		fmt.Fprintf(&b, "%s<<%s\n%s\n%[2]s\n", o.Name, rand.Text(), o.Value)
	}
	return appendTo(r.outputs, b.String())
}

// AddSummary puts Markdown on the run's page.
func (r *Run) AddSummary(markdown string) error { return appendTo(r.summaries, markdown) }

func appendTo(file, text string) error {
	if file == "" {
		return nil
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}
