package source

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"chgate/internal/project/config"
	"chgate/internal/project/tree"
	"chgate/internal/sql/ddl"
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
	// HeadFiles take the place of the head's files of these paths, or are added to them. Nothing is written.
	HeadFiles map[string]string
	// Rules is every known rule, with its default level.
	Rules map[string]config.Level
	// RewritesRows is step.RewritesRows, which this package cannot import. Without it, every
	// ALTER and OPTIMIZE is taken to rewrite stored rows, so that more is rehearsed.
	RewritesRows func(ddl.Statement) bool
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
	change, err := load(ctx, req, baseTree, headTree)
	if err != nil || change.Production.Path == "" && change.HeadProduction.Path == "" {
		return change, err
	}
	change.Date = o.date(ctx, req.Head, headTree)
	for _, variant := range change.Variants {
		variant.Date = change.Date
	}
	return change, nil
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
	if len(change.Variants) > 0 {
		return nil, inputf(Place{}, "%s and %s are forms of one history, and a server runs only one; "+
			"name its folder as an argument",
			change.Head.historyNotIn(change.Variants[0].Head), change.Variants[0].Head.historyNotIn(change.Head))
	}
	return &Deployment{Side: change.Head, Policy: change.Policy, ConfigFile: change.ConfigFile, Layouts: change.Layouts}, nil
}

func load(ctx context.Context, req Request, baseTree, headTree *tree.Tree) (*Change, error) {
	name, err := configName(req.Config, headTree)
	if err != nil {
		return nil, err
	}
	if req.Config != "" && !headTree.Has(name) && !baseTree.Has(name) {
		return nil, inputf(Place{}, "the configuration file %s does not exist; its path is relative to the side's root", name)
	}
	headTree = headTree.With(req.HeadFiles)
	head := &reader{tree: headTree, other: baseTree, configFile: name, rules: req.Rules, rewrites: req.RewritesRows}
	base := &reader{
		tree: baseTree, other: headTree, configFile: name, configNamed: req.Config != "", rules: req.Rules, isBase: true,
	}
	head.configure(nil, req.Paths)
	if head.err != nil {
		return nil, head.err
	}
	base.configure(head.config, req.Paths)
	headSaysCloud := head.config.Cloud
	if !base.isEmpty() {
		// These two decide which faults count, so they hold as the base has them.
		head.config.Runner, head.config.Cloud = base.config.Runner, base.config.Cloud
	}
	head.selectFiles()
	base.selectFiles()
	setClientFilesAside(base, head)
	if err := cmp.Or(head.err, base.err); err != nil {
		return nil, err
	}
	if len(head.files)+len(base.files)+len(head.baseline)+len(base.baseline) == 0 {
		return nil, inputf(Place{}, "found no .sql file in %s; name the schema's files as arguments, or under schema: in %s",
			head.pathList(), name)
	}
	change := &Change{ConfigFile: name, Policy: config.Stricter(base.config.Policy, head.config.Policy)}
	change.FlipsCloud = headSaysCloud != head.config.Cloud
	if baseTree.Has(name) {
		// An entry left from an earlier change would accept every later finding on its object.
		change.Policy.Allow = slices.DeleteFunc(slices.Clone(change.Policy.Allow), func(a config.Allow) bool {
			return slices.Contains(base.config.Policy.Allow, a)
		})
	}
	change.Unlisted = settleLeftOut(base, head)
	if change.HeadProduction = head.readProduction(); !base.borrowed {
		change.Production = base.readProduction()
	}
	change.BaseVersions = base.config.Policy.ClickHouse
	for _, version := range head.config.Policy.ClickHouse {
		if !slices.Contains(base.config.Policy.ClickHouse, version) {
			change.NewVersions = append(change.NewVersions, version)
		}
	}
	base.pinned, head.pinned = base.config.Layout, base.config.Layout
	decided := decideLayouts(base, head)
	base.arrange(decided)
	head.arrange(decided)
	return change.readVariants(ctx, base, head)
}

// readVariants reads the change once for each form of its histories. The first that differs from its base leads.
func (c *Change) readVariants(ctx context.Context, base, head *reader) (*Change, error) {
	omitted := otherVariants(findVariants(base, head))
	if len(omitted) == 0 {
		return c, c.read(ctx, base, head)
	}
	variants := make([]*Change, len(omitted))
	for i, folders := range omitted {
		variants[i] = new(*c)
		if err := variants[i].read(ctx, base.without(folders), head.without(folders)); err != nil {
			return nil, err
		}
	}
	at := max(slices.IndexFunc(variants, func(v *Change) bool { return !v.Unchanged() }), 0)
	leading := variants[at]
	leading.Variants = slices.Delete(variants, at, at+1)
	for _, v := range leading.Variants {
		v.Unlisted = nil
	}
	return leading, nil
}

// read fills in the sides from arranged readers, and compares them.
func (c *Change) read(ctx context.Context, base, head *reader) error {
	assignRoles(base, head)
	for _, r := range []*reader{head, base} {
		r.readStatements(ctx)
		r.readServer()
		r.readFormatSchemas()
		r.readSamples()
		r.readClientFiles()
		if err := cmp.Or(ctx.Err(), r.err); err != nil {
			return err
		}
	}
	c.Base, c.Head, c.Layouts = base.side, head.side, head.allLayouts()
	if len(head.files) == 0 {
		c.Layouts = base.allLayouts()
	}
	c.compareHistories(base, head)
	if base.isEmpty() {
		return nil
	}
	c.merged = base.mergedAssumptions()
	c.Gaps = append(c.Gaps, c.withoutRecorded(findUnreadMigrations(base, head))...)
	c.Loose = findLoose(c.Base.Statements, c.Head.Statements, head.rewritesRows)
	c.Ignored = append(findChangedStrays(base, head), findNewInArchives(base, head)...)
	return nil
}

func configName(given string, head *tree.Tree) (string, error) {
	if filepath.IsAbs(given) && head.Dir != "" {
		if folder, err := realPath(filepath.Dir(given)); err == nil {
			inside, err := filepath.Rel(head.Dir, filepath.Join(folder, filepath.Base(given)))
			if err == nil && filepath.IsLocal(inside) {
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
