package source

import (
	"bytes"
	"slices"
)

// assumptions are what a repository says of production beside its schema, and a check takes on trust:
// the messages that arrive, the rows of look-up tables, and the settings that statements run with.
type assumptions struct {
	samples  []Sample
	fixtures []Statement
	settings []Entry
}

// mergedAssumptions are those that the base's own chgate.yml names. The base's Side may have more,
// since it also takes what the head lists.
func (r *reader) mergedAssumptions() *assumptions {
	if r.borrowed {
		return &assumptions{}
	}
	listed := setOf(r.clientFiles(r.config.Fixtures, ".sql"))
	fixtures := slices.DeleteFunc(slices.Clone(r.side.Fixtures), func(s Statement) bool { return !listed[s.File] })
	return &assumptions{samples: r.side.Samples, fixtures: slices.Clip(fixtures), settings: r.side.Server.Settings}
}

// IsBetweenTrees reports whether both sides were read from files. Otherwise the base is a live server's, or empty.
func (c *Change) IsBetweenTrees() bool { return c.merged != nil }

// WithMergedAssumptions is the change with the base's samples, fixtures and settings on both sides. Files are
// those in which the change adds, edits or removes any. Without such files, the change is returned as it is.
func (c *Change) WithMergedAssumptions() (change *Change, files []string) {
	if !c.IsBetweenTrees() {
		return c, nil
	}
	for _, sample := range unshared(c.merged.samples, c.Head.Samples, sameSample) {
		files = append(files, sample.File)
	}
	for _, fixture := range unshared(c.merged.fixtures, c.Head.Fixtures, sameStatement) {
		files = append(files, fixture.File)
	}
	for _, setting := range unshared(c.merged.settings, c.Head.Server.Settings, sameEntry) {
		files = append(files, setting.File)
	}
	if len(files) == 0 {
		return c, nil
	}
	change = new(*c)
	for _, side := range []*Side{&change.Base, &change.Head} {
		side.Samples, side.Fixtures, side.Server.Settings = c.merged.samples, c.merged.fixtures, c.merged.settings
	}
	slices.Sort(files)
	return change, slices.Compact(files)
}

func sameSample(a, b Sample) bool {
	return a.For == b.For && slices.EqualFunc(a.Messages, b.Messages, bytes.Equal)
}

// unshared are the items of each list from the first difference to the last. Order counts, as it does for INSERTs.
func unshared[T any](a, b []T, same func(a, b T) bool) []T {
	for len(a) > 0 && len(b) > 0 && same(a[0], b[0]) {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && same(a[len(a)-1], b[len(b)-1]) {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return slices.Concat(a, b)
}
