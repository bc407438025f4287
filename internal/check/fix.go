package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chgate/internal/fix"
	"chgate/internal/project/migration"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/report"
)

// maxRounds bounds the search for a fix. Each round is one more rehearsal, in which every faulty pipeline tries a repair.
const maxRounds = 6

// maxStatementsInCheck is what about six sharded rebuilds take. A verdict must not wait for the rehearsal of more.
const maxStatementsInCheck = 200

// candidate is the change with some of its files rewritten, and its rehearsal on each server.
type candidate struct {
	// files are those that differ from the head's, by their paths.
	files      map[string]report.FixedFile
	repairs    []fix.Repair
	rehearsals []*Rehearsal
}

// search looks for a fix. It repairs the best candidate so far, and keeps the result if every repair in it has passed.
type search struct {
	servers        servers
	opts           Options
	original, best *candidate
	tried          map[fix.Attempt]bool
	// reasons say why the findings of a kind have no fix.
	reasons map[faultKey]string
}

// seekFix adds to a report the fix for its findings, or the reasons why there is none.
// With no finding that a repair is known for, it does nothing with the servers.
func seekFix(ctx context.Context, r *report.Report, rehearsals []*Rehearsal, on servers, opts Options) error {
	original := &candidate{rehearsals: rehearsals}
	s := &search{
		servers: on, opts: opts, original: original, best: original,
		tried: map[fix.Attempt]bool{}, reasons: map[faultKey]string{},
	}
	for range maxRounds {
		repairs := s.propose(ctx, s.best, s.best.faults())
		if len(repairs) == 0 {
			break
		}
		if n := countStatements(repairs); n > maxStatementsInCheck && !opts.Patient {
			for _, repair := range repairs {
				s.reject(repair, fmt.Errorf("a rewrite has %d statements, too many to rehearse in a check; run chgate fix", n))
			}
			break
		}
		s.round(ctx, repairs)
	}
	s.report(r)
	return ctx.Err()
}

func countStatements(repairs []fix.Repair) (n int) {
	for _, repair := range repairs {
		for _, r := range repair.Replacements {
			n += len(r.Before) + 1 + len(r.After)
		}
	}
	return n
}

// propose gives the repairs that can be tried, and notes why the others cannot.
func (s *search) propose(ctx context.Context, c *candidate, faults []rules.Finding) []fix.Repair {
	lead := leadOf(c.rehearsals)
	var possible []fix.Repair
	for _, repair := range fix.Propose(ctx, lead.host, lead.Pass, faults, s.tried) {
		if repair.Obstacle == nil {
			// One repair that cannot be written must not cost the others theirs.
			_, repair.Obstacle = lead.subject.whole.Rewrite(repair.Replacements)
		}
		if repair.Obstacle != nil {
			s.reject(repair, repair.Obstacle)
		} else {
			possible = append(possible, repair)
		}
	}
	return possible
}

func (s *search) reject(repair fix.Repair, why error) {
	s.tried[repair.Attempt] = true
	for _, f := range repair.Solves {
		s.reasons[faultKeyOf(f)] = strings.TrimSuffix(why.Error(), ".")
	}
}

// round tries some repairs together. Those that pass beside one that fails are tried again in the next round.
func (s *search) round(ctx context.Context, repairs []fix.Repair) {
	next, err := s.apply(ctx, s.best, repairs)
	if err == nil {
		// A repair may call for another, as when the way back no longer fits.
		if more := s.propose(ctx, next, next.consequences(s.best)); len(more) > 0 {
			next, err = s.apply(ctx, next, more)
		}
	}
	var objections []objection
	if err == nil {
		objections, err = next.objections(ctx, s.best, repairs)
	}
	if err == nil && len(objections) == 0 {
		s.best = next
		return
	}
	for _, repair := range repairs {
		// What belongs to no repair's pipeline counts against all.
		counts := func(o objection) bool {
			isAbout := func(r fix.Repair) bool { return next.samePipeline(s.best, r.Attempt.Object, o.object) }
			return isAbout(repair) || !slices.ContainsFunc(repairs, isAbout)
		}
		if err != nil {
			s.reject(repair, err)
		} else if at := slices.IndexFunc(objections, counts); at >= 0 {
			s.reject(repair, objections[at].why)
		}
	}
}

// apply writes repairs into a candidate's files, reads those as a check would, and rehearses them on every server.
func (s *search) apply(ctx context.Context, from *candidate, repairs []fix.Repair) (*candidate, error) {
	s.opts.progress("rehearsing a fix")
	files, replacements := from.rehearsals[0].subject.whole, map[source.Slot]migration.Replacement{}
	for _, repair := range repairs {
		maps.Copy(replacements, repair.Replacements)
	}
	rewritten, err := files.Rewrite(replacements)
	if err != nil {
		return nil, err
	}
	next := &candidate{files: map[string]report.FixedFile{}, repairs: slices.Concat(from.repairs, repairs)}
	maps.Copy(next.files, from.files)
	for _, file := range rewritten {
		fixed, isKnown := next.files[file.Path]
		if !isKnown {
			fixed = report.FixedFile{Path: file.Path, Before: file.Saved}
		}
		fixed.Text = file.Text
		next.files[file.Path] = fixed
	}
	if files, err = s.reload(ctx, files, next.files); err != nil {
		return nil, fmt.Errorf("the rewritten files cannot be read: %w", err)
	}
	editsWayThere := slices.ContainsFunc(from.rehearsals[0].subject.whole.Migrations, func(st source.Statement) bool {
		_, isReplaced := replacements[st.Slot()]
		return isReplaced
	})
	if next.rehearsals, err = s.rehearse(ctx, files, from, !editsWayThere); err != nil {
		return nil, fmt.Errorf("the rewritten files could not be rehearsed: %w", err)
	}
	return next, nil
}

// rehearse tries files on every server. If they have the same way there as a candidate, its evidence of that stands.
func (s *search) rehearse(
	ctx context.Context, files *source.Change, like *candidate, sameWayThere bool,
) ([]*Rehearsal, error) {
	opts := s.opts
	opts.Progress = nil
	shared, err := newSubject(files, opts)
	if err != nil {
		return nil, err
	}
	rehearsals := make([]*Rehearsal, len(s.servers))
	return rehearsals, s.servers.each(ctx, func(ctx context.Context, i int) (err error) {
		subject := *shared
		if sameWayThere {
			subject.wayThere = &like.rehearsals[i].Pass.Evidence
		}
		rehearsals[i], err = subject.rehearse(ctx, s.servers[i].Host)
		return err
	})
}

// reload reads the same variant of a change with other texts for some of its files.
func (s *search) reload(
	ctx context.Context, like *source.Change, files map[string]report.FixedFile,
) (*source.Change, error) {
	texts := map[string]string{}
	for path, file := range files {
		texts[path] = file.Text
	}
	loaded, err := s.opts.Reload(ctx, texts)
	if err != nil {
		return nil, err
	}
	sameFolder := func(a, b migration.History) bool { return a.Folder == b.Folder }
	for _, variant := range append([]*source.Change{loaded}, loaded.Variants...) {
		if slices.EqualFunc(variant.Head.Histories, like.Head.Histories, sameFolder) {
			variant.Policy, variant.Production = like.Policy, like.Production
			return variant, nil
		}
	}
	return nil, errors.New("their folders are taken for other histories")
}
