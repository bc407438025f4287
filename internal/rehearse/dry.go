package rehearse

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"chgate/internal/adapt"
	"chgate/internal/ddl"
	"chgate/internal/deploy"
	"chgate/internal/diff"
	"chgate/internal/lex"
	"chgate/internal/plan"
	"chgate/internal/probe"
	"chgate/internal/refusal"
	"chgate/internal/schema"
)

// dryRun runs the steps with no traffic, on tables that hold rows. It finds which rows
// survive and whether the head's schema results, and on the way builds each side's messages.
func (r *rehearsal) dryRun(ctx context.Context) error {
	return r.deployed(ctx, r.BaseSide, adapt.Options{Mode: adapt.Still}, func(d *deploy.Deployment) error {
		if err := d.Clone(ctx, r.Base, r.BaseSide.Statements, r.Pipelines.Of); err != nil {
			return err
		}
		if err := r.buildFeeds(ctx, d, r.Base, r.Head); err != nil {
			return err
		}
		seeded, err := r.seed(ctx)
		if err != nil {
			return err
		}
		if err := d.Begin(ctx, r.HeadSide); err != nil {
			return err
		}
		touches, err := r.runDry(ctx, d)
		if err != nil {
			return err
		}
		result, err := d.Schema(ctx)
		if err != nil {
			return err
		}
		r.Released = d.Released()
		if err := errors.Join(r.prove(ctx, result), r.survey(ctx, seeded, touches, result)); err != nil {
			return err
		}
		return r.buildFeeds(ctx, d, r.Head, r.Base)
	})
}

// touch is a step that acts on a table of the base, under whatever name the table has by then.
type touch struct {
	step  int
	table ddl.Name
}

func (r *rehearsal) runDry(ctx context.Context, d *deploy.Deployment) ([]touch, error) {
	var touches []touch
	for _, round := range r.lockstep(func(ddl.Name) bool { return true }) {
		round = slices.DeleteFunc(round, func(i int) bool { return r.failed(r.Steps[i].Pipeline) })
		held := d.Holdings()
		for _, i := range round {
			names := ddl.Parse(r.Steps[i].SQL, r.Steps[i].Database).Names
			for _, h := range held {
				if slices.Contains(names, h.Name) || slices.Contains(names, ddl.Name{Database: h.Name.Database}) {
					touches = append(touches, touch{step: i, table: h.Was})
				}
			}
		}
		failures, err := r.runRound(ctx, d, round)
		if err != nil {
			return nil, err
		}
		r.Failures = append(r.Failures, failures...)
	}
	return touches, nil
}

// runRound runs one step of each pipeline, side by side. The statements have been judged strictly already.
func (r *rehearsal) runRound(ctx context.Context, d *deploy.Deployment, round []int) ([]Failure, error) {
	var (
		group    errgroup.Group
		mu       sync.Mutex
		failures []Failure
	)
	for _, i := range round {
		group.Go(func() error {
			err := d.Exec(ctx, r.Steps[i].Statement, deploy.Lenient)
			if verdict, refused := refusal.Of(err); refused {
				mu.Lock()
				defer mu.Unlock()
				failures = append(failures, Failure{Step: i, Refusal: *verdict})
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	slices.SortFunc(failures, func(a, b Failure) int { return a.Step - b.Step })
	return failures, err
}

// prove compares the server with the head, wherever chgate's own plan did the work.
func (r *rehearsal) prove(ctx context.Context, result *schema.Schema) (err error) {
	planned := map[ddl.Name]bool{}
	for _, c := range r.Changes {
		planned[r.Pipelines.Of(c.Name())] = true
	}
	for _, step := range r.Steps {
		planned[step.Pipeline] = planned[step.Pipeline] && step.Planned
	}
	keep := func(o *schema.Object) bool {
		pipeline := r.Pipelines.Of(o.Name)
		return planned[pipeline] && !r.failed(pipeline) && o.Kind != ddl.Access && (!plan.IsOwn(o) || o.Comment == plan.Temporary)
	}
	same := func(a, b string) bool {
		a, b = adapt.Frozen(a, probe.Now), adapt.Frozen(b, probe.Now)
		if lex.Code(a).Key() == lex.Code(b).Key() {
			return true
		}
		equal, sameErr := r.server.Same(ctx, a, b)
		err = errors.Join(err, sameErr)
		return equal
	}
	for _, c := range diff.Compare(result.Only(keep), r.Head.Only(keep), same) {
		// One node cannot show a cluster, a view's columns follow from its query, and a database is changed by hand.
		c.Differences = slices.DeleteFunc(c.Differences, func(d diff.Difference) bool {
			return d.Part == diff.Cluster || d.Part == diff.ViewColumns || d.Part == diff.Security
		})
		if c.Object().Kind != ddl.Database && (len(c.Differences) > 0 || c.Before == nil || c.After == nil) {
			r.Remaining = append(r.Remaining, c)
		}
	}
	return err
}
