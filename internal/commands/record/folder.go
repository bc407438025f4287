package record

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"chgate/internal/model/step"
	"chgate/internal/project/migration"
	"chgate/internal/project/source"
	"chgate/internal/project/tree"
)

// folder is the recordings so far.
type folder struct {
	path    string
	project *source.Project
	// settled are the files that the command starts from, with their statements and their memory.
	settled    []migration.Migration
	statements []source.Statement
	memory     memory
	// stale are the files that are recorded anew.
	stale []recordedFile
}

// recordedFile is what counts when two recordings are compared.
type recordedFile struct {
	path    string
	marks   migration.Recording
	digests []string
}

func readFolder(ctx context.Context, project *source.Project, dir, since string) (*folder, error) {
	f := &folder{path: dir, project: project, memory: newMemory()}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return nil, &source.InputError{Cause: "--out: " + err.Error()}
	}
	isSettled, err := settledAt(ctx, dir, since)
	if err != nil {
		return nil, &source.InputError{Cause: "--since: " + err.Error()}
	}
	var files []migration.File
	for _, entry := range entries {
		files = append(files, migration.File{Path: filepath.Join(dir, entry.Name())})
	}
	migrations, _ := migration.Recorded.Sort(migration.Folder{Files: files})
	for _, m := range migrations {
		if err := f.add(m, isSettled(path.Base(m.Path))); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// settledAt tells the files of a folder that a commit has. With no ref, all are settled.
func settledAt(ctx context.Context, dir, ref string) (func(name string) bool, error) {
	if ref == "" {
		return func(string) bool { return true }, nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// Every folder has ".", so the tree's root is the folder itself.
	checkout, err := tree.FindCheckout(ctx, dir, ".")
	if err != nil {
		return nil, err
	}
	commit, err := checkout.Ref(ctx, ref)
	if err != nil {
		return nil, err
	}
	names := commit.Under(".")
	return func(name string) bool { return slices.Contains(names, name) }, commit.Close()
}

func (f *folder) add(m migration.Migration, isSettled bool) error {
	data, err := os.ReadFile(m.Path)
	if err != nil {
		return err
	}
	file, statements, err := f.parse(m.Path, data)
	if err != nil {
		return err
	}
	// A file that someone wrote is never taken away.
	if !isSettled && file.marks.Version != 0 {
		f.stale = append(f.stale, file)
		return nil
	}
	f.settled, f.statements = append(f.settled, m), append(f.statements, statements...)
	f.memory.add(notes{Repeats: file.digests})
	data, err = os.ReadFile(notesOf(m.Path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	n, err := parseNotes(data)
	if err != nil {
		return &source.InputError{Place: source.Place{File: notesOf(m.Path)}, Cause: err.Error()}
	}
	f.memory.add(n)
	return nil
}

func (f *folder) parse(name string, data []byte) (recordedFile, []source.Statement, error) {
	file, statements, err := f.project.Parse(name, data)
	if err != nil {
		return recordedFile{}, nil, err
	}
	marks, isRecorded := migration.ReadRecording(file.Text)
	if err := checkVersion(marks.Version); err != nil && isRecorded {
		return recordedFile{}, nil, &source.InputError{Place: source.Place{File: name, Line: 1}, Cause: err.Error()}
	}
	parsed := make([]*sent, len(statements))
	for i, statement := range statements {
		parsed[i] = &sent{Step: step.Of(statement)}
	}
	setDigests(parsed)
	recorded := recordedFile{path: name, marks: marks}
	for _, st := range parsed {
		recorded.digests = append(recorded.digests, st.digest)
	}
	return recorded, statements, nil
}

func notesOf(file string) string { return strings.TrimSuffix(file, path.Ext(file)) + notesExtension }

// next gives the changes that add a file, in the place of the stale ones. There are none if those say the same.
func (f *folder) next(marks migration.Recording, news []*sent, learnt notes) ([]Change, error) {
	text, err := render(marks, news, f.project.Database)
	if err != nil {
		return nil, err
	}
	name := filepath.Join(f.path, migration.NextRecorded(f.settled, title(news, len(f.settled) == 0)))
	file, _, err := f.parse(name, []byte(text))
	if err != nil {
		// It is the command's doing, and no fault of the user's files.
		return nil, errors.New("a check could not read what the command sent: " + err.Error())
	}
	if f.staleSays(file) {
		return nil, nil
	}
	// A statement reads differently from the file where chgate.yml gives one of its variables a value.
	for _, st := range news {
		if !slices.Contains(file.digests, st.digest) {
			learnt.Repeats = append(learnt.Repeats, st.digest)
		}
	}
	// Notes that a deleted file has left under this name must not pass for the new one's.
	beside := Change{Path: notesOf(name), IsNotes: true}
	if !learnt.isEmpty() {
		if beside.Text, err = learnt.encode(); err != nil {
			return nil, err
		}
	}
	// The file comes last. Until it is there, its notes count for nothing.
	return append(f.removals(), beside, Change{Path: name, Text: text}), nil
}

func (f *folder) staleSays(file recordedFile) bool {
	var digests []string
	marks := migration.Recording{Version: file.marks.Version}
	for _, stale := range f.stale {
		digests = append(digests, stale.digests...)
		marks.Asked, marks.Chosen = append(marks.Asked, stale.marks.Asked...), append(marks.Chosen, stale.marks.Chosen...)
		marks.Rebuilt = append(marks.Rebuilt, stale.marks.Rebuilt...)
	}
	marks.Asked, marks.Chosen, marks.Rebuilt = sortedNames(marks.Asked), sortedNames(marks.Chosen), sortedNames(marks.Rebuilt)
	return len(f.stale) > 0 && slices.Equal(digests, file.digests) && marks.Header() == file.marks.Header()
}

func (f *folder) removals() []Change {
	var changes []Change
	for _, stale := range f.stale {
		changes = append(changes, Change{Path: stale.path}, Change{Path: notesOf(stale.path), IsNotes: true})
	}
	return changes
}

// Change is one file to write, or with no Text to remove.
type Change struct {
	Path, Text string
	// IsNotes marks a file that only goes with another.
	IsNotes bool
}

// Write makes the changes. No file is ever seen half written.
func (r *Result) Write() error {
	for _, change := range r.Changes {
		if err := change.write(); err != nil {
			return fmt.Errorf("write %s: %w", change.Path, err)
		}
	}
	return nil
}

func (c Change) write() error {
	if c.Text == "" {
		if err := os.Remove(c.Path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(c.Path), 0o777); err != nil {
		return err
	}
	partial := c.Path + ".partial"
	defer os.Remove(partial)
	if err := os.WriteFile(partial, []byte(c.Text), 0o666); err != nil {
		return err
	}
	return os.Rename(partial, c.Path)
}
