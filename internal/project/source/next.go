package source

import (
	"context"
	"slices"
	"strings"
	"time"

	"chgate/internal/project/config"
	"chgate/internal/project/migration"
	"chgate/internal/project/tree"
)

// NextMigration returns the files that add a migration to the side, in its own format and numbering.
// Their paths are relative to Root. All are new, but for those that it Extends.
// Each statement may have comments above it, and down may be empty.
func (s *Side) NextMigration(name string, up, down []string, now time.Time) ([]migration.File, error) {
	var folders []string
	for _, history := range s.Histories {
		folders = append(folders, history.Folder)
	}
	if len(folders) == 0 {
		return nil, inputf(Place{}, "found no folder of migrations to add to")
	}
	if len(folders) > 1 {
		return nil, inputf(Place{}, "there are several folders of migrations (%s); name one", strings.Join(folders, ", "))
	}
	files, err := s.Histories[0].Next(migration.Draft{Name: name, Up: up, Down: down, Time: now})
	if err != nil {
		return nil, inputf(Place{}, "%v", err)
	}
	return files, nil
}

// LoadHistories finds where the head keeps its migrations, for a repository that declares its schema
// elsewhere. It looks under the configuration's paths, and then for ClickHouse migrations anywhere.
// A folder, if named, is taken instead, even if it is empty. The side has only its Root and Histories.
func LoadHistories(ctx context.Context, req Request, folder string) (*Side, error) {
	o, err := newOpener(ctx, req)
	if err != nil {
		return nil, err
	}
	t, err := o.open(ctx, req.Head)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	name, err := configName(req.Config, t)
	if err != nil {
		return nil, err
	}
	r := &reader{tree: t, other: tree.Empty(), configFile: name, rules: req.Rules}
	if r.configure(nil, nil); r.err != nil {
		return nil, r.err
	}
	search := func(layout config.Layout, paths ...config.Value) []migration.History {
		r.config.Layout, r.config.Schema, r.files, r.side.Histories = layout, paths, nil, nil
		r.selectFiles()
		r.arrange(decisions{})
		return r.side.Histories
	}
	if folder != "" {
		if folder, err = config.CleanPath(folder); err == nil {
			folder, err = t.Resolve(folder)
		}
		if err != nil {
			return nil, inputf(Place{}, "%v", err)
		}
		if len(t.Under(folder)) == 0 || len(search(config.Migrations, config.Value{Text: folder})) == 0 {
			r.side.Histories = []migration.History{{Folder: folder, Tool: migration.Pinned}}
		}
		return &r.side, r.err
	}
	wholeTree := config.Value{Text: "."}
	namesNoFolder := slices.Contains(r.config.Schema, wholeTree) && r.config.Layout != config.Migrations
	if namesNoFolder || len(search(r.config.Layout, r.config.Schema...)) == 0 {
		isClickHouse := func(m migration.Migration) bool { return clickHouseSQL.MatchString(m.Text) }
		r.side.Histories = slices.DeleteFunc(search(config.Auto, wholeTree), func(h migration.History) bool {
			return !slices.ContainsFunc(h.Migrations, isClickHouse)
		})
	}
	return &r.side, r.err
}

// Extends reports whether NextMigration may give a new text for a file of this name that exists.
func (s *Side) Extends(name string) bool {
	return slices.ContainsFunc(s.Histories, func(h migration.History) bool { return h.Extends(name) })
}
