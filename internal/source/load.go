package source

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"chgate/internal/config"
	"chgate/internal/tree"
)

// Request says what to read.
type Request struct {
	// Dir is where relative directories and git refs are looked up. Empty means the current directory.
	Dir string
	// Base and Head each name a directory or a git ref. They default to the merge base and the working tree.
	Base, Head string
	// Paths take the place of schema: in the configuration.
	Paths []string
	// Config is the configuration file, relative to each side's root. Empty means chgate.yml.
	Config string
	// Rules is every known rule, with its default level.
	Rules map[string]config.Level
}

// Load reads both sides of a change.
func Load(ctx context.Context, req Request) (*Change, error) {
	o, err := newOpener(ctx, req)
	if err != nil {
		return nil, err
	}
	headTree, err := o.open(ctx, req.Head)
	if err != nil {
		return nil, err
	}
	defer headTree.Close()
	baseTree, err := o.openBase(ctx, req)
	if err != nil {
		return nil, err
	}
	defer baseTree.Close()
	omitNested(headTree, baseTree)
	omitNested(baseTree, headTree)
	return load(ctx, req, baseTree, headTree)
}

// LoadSide reads the head alone.
func LoadSide(ctx context.Context, req Request) (*Deployment, error) {
	o, err := newOpener(ctx, req)
	if err != nil {
		return nil, err
	}
	head, err := o.open(ctx, req.Head)
	if err != nil {
		return nil, err
	}
	defer head.Close()
	change, err := load(ctx, req, tree.Empty(), head)
	if err != nil {
		return nil, err
	}
	return &Deployment{Side: change.Head, Policy: change.Policy, ConfigFile: change.ConfigFile, Layouts: change.Layouts, Production: change.Production}, nil
}

func load(ctx context.Context, req Request, baseTree, headTree *tree.Tree) (*Change, error) {
	name, err := configName(req.Config, headTree)
	if err != nil {
		return nil, err
	}
	if req.Config != "" && !headTree.Has(name) && !baseTree.Has(name) {
		return nil, inputf(Place{}, "the configuration file %s does not exist; its path is relative to the side's root", name)
	}
	head := &reader{tree: headTree, other: baseTree, configFile: name, rules: req.Rules}
	base := &reader{tree: baseTree, other: headTree, configFile: name, configNamed: req.Config != "", rules: req.Rules, isBase: true}
	head.configure(nil, req.Paths)
	if head.err != nil {
		return nil, head.err
	}
	base.configure(head.config, req.Paths)
	head.selectFiles()
	base.selectFiles()
	setClientFilesAside(base, head)
	if err := cmp.Or(head.err, base.err); err != nil {
		return nil, err
	}
	if len(head.files)+len(base.files)+len(head.baseline)+len(base.baseline) == 0 {
		return nil, inputf(Place{}, "found no .sql file in %s; name the schema's files as arguments, or under schema: in %s", head.pathList(), name)
	}
	change := &Change{ConfigFile: name, Policy: config.Stricter(base.config.Policy, head.config.Policy)}
	if baseTree.Has(name) {
		// An entry left from an earlier change would accept every later finding on its object.
		change.Policy.Allow = slices.DeleteFunc(slices.Clone(change.Policy.Allow), func(a config.Allow) bool {
			return slices.Contains(base.config.Policy.Allow, a)
		})
	}
	change.Unlisted = unlist(base, head)
	decided := decisions{}
	base.arrange(decided)
	head.arrange(decided)
	for _, r := range []*reader{head, base} {
		r.readStatements(ctx)
		r.readServer()
		r.readFormatSchemas()
		r.readSamples()
		r.readClientFiles()
		if err := cmp.Or(ctx.Err(), r.err); err != nil {
			return nil, err
		}
	}
	change.Base, change.Head, change.Layouts = base.side, head.side, head.layouts
	if len(head.files) == 0 {
		change.Layouts = base.layouts
	}
	change.compareHistories(base, head)
	change.Scripts = head.listScripts(change.Added)
	change.Production = base.readProduction()
	if own := head.readProduction(); change.Production.Path == "" {
		change.Production = own
	}
	for _, version := range head.config.Policy.ClickHouse {
		if !slices.Contains(base.config.Policy.ClickHouse, version) {
			change.NewVersions = append(change.NewVersions, version)
		}
	}
	if err := cmp.Or(head.err, base.err); err != nil {
		return nil, err
	}
	return change, nil
}

func configName(given string, head *tree.Tree) (string, error) {
	if filepath.IsAbs(given) && head.Dir != "" {
		if folder, err := realPath(filepath.Dir(given)); err == nil {
			if inside, err := filepath.Rel(head.Dir, filepath.Join(folder, filepath.Base(given))); err == nil && filepath.IsLocal(inside) {
				given = inside
			}
		}
	}
	name, err := config.CleanPath(cmp.Or(given, config.DefaultName))
	if err != nil {
		return "", inputf(Place{}, "%v", err)
	}
	// Passing over a file with nearly the right name would check with the wrong settings.
	if given == "" && !head.Has(name) && head.Has("chgate.yaml") {
		return "", inputf(Place{File: "chgate.yaml"}, "rename this file to %s, or name it with --config", name)
	}
	return name, nil
}

// unlist takes out of the base the files that the head still has but no longer lists, so that they are not drops.
func unlist(base, head *reader) []string {
	listed := map[string]bool{}
	for _, file := range slices.Concat(head.baseline, head.files) {
		listed[file.Path], listed[file.target] = true, true
	}
	var unlisted []string
	gone := func(file sqlFile) bool {
		left := !listed[file.Path] && !listed[file.target] && head.tree.Has(file.Path)
		if left {
			unlisted = append(unlisted, file.Path)
		}
		return left
	}
	base.baseline = slices.DeleteFunc(base.baseline, gone)
	base.files = slices.DeleteFunc(base.files, gone)
	return unlisted
}
