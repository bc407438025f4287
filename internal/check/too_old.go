package check

import (
	"context"
	"slices"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/project/config"
	"chgate/internal/project/source"
	"chgate/internal/rules"
	"chgate/internal/sql/imitate"
)

// besideOthers is the rehearsal as it is reported. If its server is too old for the base, it says that once, in the
// place of a gap and a notice for each object.
func (r *Rehearsal) besideOthers(all []*Rehearsal) *Rehearsal {
	newest := slices.MaxFunc(all, func(a, b *Rehearsal) int {
		return int(imitate.Parse(a.Server.Requested) - imitate.Parse(b.Server.Requested))
	})
	tooNewFor := func(old *Rehearsal) []deploy.Fault {
		faults := refusedForAge(old.Server.Requested, old.Model.BaseFaults, newest.Model.BaseFaults)
		// An imitation runs such a statement all the same.
		return slices.DeleteFunc(faults, func(f deploy.Fault) bool { return f.Tolerated })
	}
	faults := tooNewFor(r)
	if len(faults) == 0 {
		return r
	}
	age := &rules.TooOld{Version: r.Server.Requested, Fault: faults[0]}
	for _, other := range all {
		if len(tooNewFor(other)) == 0 {
			age.Fitting = append(age.Fitting, other.Server.Requested)
		}
	}
	pass, judged := *r.Pass, *r
	pass.TooOld = age
	judged.Judgement = rules.Judge(&pass)
	judged.Findings = slices.DeleteFunc(judged.Findings, func(f rules.Finding) bool {
		return f.Preexisting && slices.ContainsFunc(faults, func(fault deploy.Fault) bool { return fault.Object == f.Object })
	})
	return &judged
}

// refusedForAge are those of a version's faults that it is known to be too old for, or that the newest does not have.
func refusedForAge(version string, faults, onNewest []deploy.Fault) []deploy.Fault {
	return slices.DeleteFunc(slices.Clone(faults), func(f deploy.Fault) bool {
		if imitate.Refused(&f.Refusal) || imitate.Parse(version).Lacks(f.Step.Stmt) != nil {
			return false
		}
		isSame := func(other deploy.Fault) bool { return other.Statement.Place == f.Statement.Place && !other.Tolerated }
		return f.Tolerated || slices.ContainsFunc(onNewest, isSame)
	})
}

// FittingVersions are those of the default versions that take a schema. If one is left out, the place is that of the
// first statement which is too new for it.
func FittingVersions(ctx context.Context, side source.Side, opts Options) (fitting []string, tooNew source.Place, err error) {
	faultsOn := func(version string) (faults []deploy.Fault, err error) {
		err = WithServer(ctx, version, &source.Change{Head: side}, opts, func(host *deploy.Host) error {
			d, err := host.Deploy(ctx, &side, adapt.Options{})
			if err == nil {
				faults, err = d.Apply(ctx, side.Statements, deploy.Deployed)
			}
			return err
		})
		return faults, err
	}
	versions := config.Default(nil).Policy.ClickHouse
	newest := versions[len(versions)-1]
	for _, version := range versions[:len(versions)-1] {
		faults, err := faultsOn(version)
		if err == nil && len(faults) > 0 {
			var onNewest []deploy.Fault
			onNewest, err = faultsOn(newest)
			faults = refusedForAge(version, faults, onNewest)
			if beyond := refusedForAge(newest, onNewest, onNewest); len(beyond) > 0 {
				return []string{imitate.HasAll.String()}, beyond[0].Place, nil
			}
		}
		switch {
		case err != nil:
			return nil, source.Place{}, PrivateMask(&source.Change{Head: side}).Error(err)
		case len(faults) == 0:
			fitting = append(fitting, version)
		default:
			tooNew = faults[0].Place
		}
	}
	return append(fitting, newest), tooNew, nil
}
