// Package record runs a program against a sandbox, and writes what it newly did as the next file of a folder of migrations.
// A check then reads that folder like any other, and runs nobody's code.
//
// A take is one run of the program. It starts from the folder's statements, with the tool's ledger put back and
// a few rows in every table. What the program sends is adapted and confined like a declared statement, and noted as
// it was sent. news.go decides which of it goes into the file.
//
// Two kinds of program get a second, silent take. One that read rows before it acted is run on empty tables:
// if it then sends other statements, it chose them by the rows, and the file says so. One that has no ledger and
// copies rows, as dbt does, is run again on its own result, to learn what it repeats on every run.
package record

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"time"

	"chgate/internal/engine/deploy"
	"chgate/internal/model/step"
	"chgate/internal/project/migration"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/sandbox"
)

// Options says what to record, and where.
type Options struct {
	// Dir is the folder of recordings. It need not exist.
	Dir string
	// Since, if set, is a git ref. The files that it lacks are recorded anew.
	Since string
	// Queries, if set, is the file for the program's reads and inserts.
	Queries string
	// Ledger, if set, names the tables of the tool's own bookkeeping, so that none is guessed.
	Ledger []string
	// Empty leaves the tables without rows, for tests that count their own.
	Empty bool

	Command        []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Timeout bounds each run of the command.
	Timeout time.Duration
	// HTTPPort and NativePort are 0 for any free one. Password is nil for a random one.
	HTTPPort, NativePort int
	Password             *string

	Sandbox sandbox.Options
	// Starting is called before the command's output begins.
	Starting func()
}

// Result is what a recording found. Nothing has been written yet.
type Result struct {
	// Changes are empty if the files are up to date.
	Changes []Change
	// Ledger are the tables that were taken for the tool's own.
	Ledger []ddl.Name
	// Marks are those of the new file.
	Marks migration.Recording
}

// Run records the command.
func Run(ctx context.Context, project *source.Project, opts Options) (_ *Result, err error) {
	dir, err := readFolder(ctx, project, opts.Dir, opts.Since)
	if err != nil {
		return nil, err
	}
	versions := project.Policy.ClickHouse
	opts.Sandbox.Version = cmp.Or(opts.Sandbox.Version, versions[len(versions)-1])
	// Rows stay as they were stored, and a mutation of the ledger is done when its statement returns.
	opts.Sandbox.KeepRows, opts.Sandbox.Interactive = true, true
	if opts.Password == nil {
		opts.Password = new(rand.Text())
	}
	sb, err := sandbox.Start(ctx, opts.Sandbox)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, sb.Close()) }()
	host, err := deploy.Open(ctx, sb)
	if err != nil {
		return nil, err
	}
	s := &studio{Options: opts, project: project, dir: dir, host: host}
	return s.record(ctx)
}

// studio is what the takes of one recording share.
type studio struct {
	Options
	project *source.Project
	dir     *folder
	host    *deploy.Host
}

func (s *studio) record(ctx context.Context) (*Result, error) {
	d, err := s.prepare(ctx, !s.Empty)
	if err != nil {
		return nil, err
	}
	s.Starting()
	t, err := s.take(ctx, d, s.dir.memory, aloud)
	if err != nil {
		return nil, err
	}
	result := &Result{Ledger: t.ledger, Marks: migration.Recording{Version: migration.RecordingVersion}}
	if s.Queries != "" {
		if result.Changes, err = s.listQueries(t); err != nil {
			return nil, err
		}
	}
	news, asked := t.news(), t.askedAbout()
	if len(news) == 0 && len(asked) == 0 {
		result.Changes = append(result.Changes, s.dir.removals()...)
		return result, nil
	}
	learnt := t.learnt(news)
	if !t.advanced && slices.ContainsFunc(news, func(st *sent) bool { return st.Does(step.Copies) }) {
		s.learnRepeats(ctx, d, &learnt)
	}
	if len(asked) > 0 {
		if result.Marks.Chosen, err = s.chosenByRows(ctx, news, asked); err != nil {
			return nil, err
		}
	}
	if len(result.Marks.Chosen) == 0 {
		result.Marks.Asked = asked
	}
	result.Marks.Rebuilt = slices.DeleteFunc(t.rebuiltTables(), func(name ddl.Name) bool {
		return !s.dir.memory.rebuilt[name] || !slices.Contains(objectsOf(news), name)
	})
	added, err := s.dir.next(result.Marks, news, learnt)
	result.Changes = append(result.Changes, added...)
	return result, cmp.Or(ctx.Err(), err)
}

// learnRepeats runs the command on its own result. One that cannot run twice repeats nothing.
func (s *studio) learnRepeats(ctx context.Context, d *deploy.Deployment, learnt *notes) {
	s.Sandbox.Progress("running the command again, to see what it repeats on every run")
	again, err := s.take(ctx, d, s.dir.memory, silent)
	if err != nil {
		return
	}
	learnt.Rebuilt = []string{}
	for _, name := range again.rebuiltTables() {
		learnt.Rebuilt = append(learnt.Rebuilt, name.SQL())
	}
	for _, st := range again.candidates() {
		if !s.dir.memory.seen[st.digest] && !slices.Contains(learnt.Repeats, st.digest) {
			learnt.Repeats = append(learnt.Repeats, st.digest)
		}
	}
}

// chosenByRows runs the command again with the opposite rows, and lists the objects that its choice bears on, if it made one.
func (s *studio) chosenByRows(ctx context.Context, news []*sent, asked []ddl.Name) ([]ddl.Name, error) {
	s.Sandbox.Progress("the command read rows before it acted: running it again on other rows")
	d, err := s.prepare(ctx, s.Empty)
	if err != nil {
		return nil, err
	}
	// A command that fails there has gone another way too.
	differing := news
	if control, err := s.take(ctx, d, s.dir.memory, silent); err == nil {
		others := control.news()
		if slices.EqualFunc(news, others, func(a, b *sent) bool { return a.digest == b.digest }) {
			return nil, nil
		}
		differing = slices.Concat(missingFrom(others, news), missingFrom(news, others))
	}
	return sortedNames(slices.Concat(asked, objectsOf(differing))), nil
}

func missingFrom(list, statements []*sent) []*sent {
	return slices.DeleteFunc(slices.Clone(statements), func(st *sent) bool {
		return slices.ContainsFunc(list, func(other *sent) bool { return other.digest == st.digest })
	})
}
