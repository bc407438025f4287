package source

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
	"chgate/internal/project/tree"
)

// Project is what chgate.yml says, for reading files that may lie outside its tree, or are yet to be written.
type Project struct {
	// Deployment has the server's configuration and the format schemas, and no statements.
	Deployment
	config *config.File
	rules  map[string]config.Level
}

// OpenProject reads the nearest chgate.yml above the first folder that has one. Without any, the defaults hold.
func OpenProject(rules map[string]config.Level, folders ...string) (*Project, error) {
	r := &reader{tree: tree.Empty(), other: tree.Empty(), configFile: config.DefaultName, rules: rules}
	var root string
	for _, folder := range folders {
		root = cmp.Or(root, configuredAbove(folder))
	}
	if root != "" {
		var err error
		if r.tree, err = tree.Directory(root); err != nil {
			return nil, err
		}
		defer r.tree.Close()
	}
	if r.configure(nil, nil); r.err == nil {
		r.readServer()
		r.readFormatSchemas()
	}
	deployment := Deployment{Side: r.side, Policy: r.config.Policy, ConfigFile: r.configFile}
	return &Project{Deployment: deployment, config: r.config, rules: rules}, r.err
}

// configuredAbove looks no higher than the top of a checkout.
func configuredAbove(folder string) string {
	has := func(dir, name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	dir, _ := filepath.Abs(folder)
	for ; !has(dir, config.DefaultName); dir = filepath.Dir(dir) {
		if has(dir, ".git") || dir == filepath.Dir(dir) {
			return ""
		}
	}
	return dir
}

// Parse reads a file's bytes as a check would read a migration, with the project's variables.
func (p *Project) Parse(name string, data []byte) (migration.File, []Statement, error) {
	r := &reader{configFile: p.ConfigFile, config: p.config, rules: p.rules}
	file := newFile(name, data)
	if len(data) > tree.MaxFileSize {
		return file, nil, inputf(Place{File: name}, "the file is larger than the limit of %d MiB", tree.MaxFileSize>>20)
	}
	statements := r.parse(file, Statement{Migration: true}).statements
	return file, statements, r.err
}

// Recording is what the migration says of itself, if chgate record wrote it.
func (s Script) Recording() (recording migration.Recording, isRecorded bool) {
	if s.Tool == nil || !s.Tool.TakesRecordings() {
		return recording, false
	}
	return migration.ReadRecording(decode([]byte(s.Text)))
}

// withoutRecorded takes a new recording to stand for the change's migrations in code, but for those among another tool's files.
func (c *Change) withoutRecorded(unread []migration.Gap) []migration.Gap {
	addsRecording := slices.ContainsFunc(c.Scripts, func(s Script) bool {
		_, isRecorded := s.Recording()
		return s.New && isRecorded
	})
	return slices.DeleteFunc(unread, func(gap migration.Gap) bool {
		isAnotherTools := func(h migration.History) bool { return !h.Tool.TakesRecordings() && h.Holds(gap.File) }
		return addsRecording && !slices.ContainsFunc(c.Head.Histories, isAnotherTools)
	})
}
