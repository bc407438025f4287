package rules

import (
	"fmt"
	"slices"

	"chgate/internal/engine/deploy"
	"chgate/internal/project/config"
	"chgate/internal/sql/imitate"
	"chgate/internal/words"
)

// TooOld says that a server refuses a statement of the base for its age, so that production cannot be of its version.
type TooOld struct {
	Version string
	Fault   deploy.Fault
	// Fitting are the other versions of the check that take the base.
	Fitting []string
}

// sayingAgeOnce puts one finding in the place of the gaps that a server has for being too old.
func sayingAgeOnce(find func(*Pass) []Finding) func(*Pass) []Finding {
	return func(p *Pass) []Finding {
		gaps, age := find(p), p.TooOld
		if age == nil || len(gaps) == 0 {
			return gaps
		}
		f := Finding{Object: age.Fault.Object, Place: age.Fault.Place, InBase: true}
		f.Consequence = fmt.Sprintf("ClickHouse %s is too old for the base, so the change was not rehearsed on it in full",
			age.Version)
		f.Cause = fmt.Sprintf("It refuses the deployed statement at %s:%d.", f.File, f.Line)
		f.quoteServer(age.Fault.Reason())
		versions := age.Fitting
		if len(versions) > 0 {
			f.Cause = sentences(f.Cause, words.List(versions)+" took it.")
		} else {
			defaults := config.Default(nil).Policy.ClickHouse
			if versions = defaults[len(defaults)-1:]; imitate.Parse(versions[0]).Lacks(age.Fault.Step.Stmt) != nil {
				versions = []string{imitate.HasAll.String()}
			}
		}
		f.Paste = config.VersionsLine(versions)
		f.Fix = fmt.Sprintf("Name the versions that production runs, by merging this into %s: %s",
			p.Source.ConfigFile, f.Paste)
		var others []Finding
		for _, gap := range gaps {
			isBesideIt := func(fault deploy.Fault) bool {
				return !fault.Tolerated && p.samePipeline(fault.Object, gap.Object)
			}
			// A version that takes the base reports any gap that has another cause.
			if len(age.Fitting) > 0 || slices.ContainsFunc(p.BaseFaults, isBesideIt) {
				f.aliases = append(f.aliases, gap.Object)
			} else {
				others = append(others, gap)
			}
		}
		if len(others) == len(gaps) {
			return gaps
		}
		return append([]Finding{f}, others...)
	}
}
