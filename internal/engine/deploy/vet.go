package deploy

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/step"
	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
)

// vet finds what production would refuse in a statement and the sandbox would not: what the requested
// version lacks, and the parts that the adapter keeps back. The error is then a *refusal.Refusal.
func (d *Deployment) vet(ctx context.Context, p *adapt.Prepared) error {
	own := step.SessionOf(p.Source).Settings
	if m := d.Server.Imitation; m != nil {
		if err := m.Check(ctx, ddl.Parse("SELECT 1 SETTINGS "+own.String(), "")); err != nil {
			return err
		}
		if err := m.Check(ctx, p.Statement); err != nil {
			return err
		}
		if !p.SyntaxOnly {
			if err := m.CheckTTLs(ctx, ddl.Parse(p.Run, p.Source.Database)); err != nil {
				return err
			}
		}
	}
	for _, trial := range d.Trials(p) {
		// A server whose tables keep their offsets in Keeper has that switched on in its profile.
		session := step.Session{Settings: ddl.Settings{{Name: "allow_experimental_kafka_offsets_storage_in_keeper", SQL: "1"}}}
		if lifted := d.Adapter.Session(own).Get(consumersLimit); lifted != "" && !ddl.SameValue(lifted, "0") {
			session.Settings = session.Settings.With(consumersLimit, "1")
		}
		verdict, err := d.Server.try(ctx, session, trial)
		switch {
		case err != nil:
			return err
		case trial.Learn != nil:
			// A bad value is refused only after the setting has been found alterable.
			trial.Learn(verdict == nil || verdict.Code != codeSupportDisabled && verdict.Code != codeNotImplemented)
		case verdict != nil:
			worded := *verdict
			worded.Message = twinName.ReplaceAllLiteralString(verdict.Message, p.Name().String())
			worded.Inferred, worded.Machine = trial.Inferred, aboutCores.MatchString(verdict.Message)
			return &worded
		}
	}
	return nil
}

const (
	consumersLimit      = "kafka_disable_num_consumers_limit"
	codeNotImplemented  = 48
	codeSupportDisabled = 344
)

var (
	twinName   = regexp.MustCompile(adapt.Twin.String() + `\d*`)
	aboutCores = regexp.MustCompile(`(?i)number of (consumers|threads to parse files) can not be bigger than`)
	// aboutTheSandbox are the codes for a macro or a Keeper that is missing from its configuration.
	aboutTheSandbox = []int32{139, 225}
)

// trialKey is all that the verdict on a trial depends on.
type trialKey struct{ settings, setup, sql string }

// try gives the server's verdict on a trial, or nil. Base and head mostly ask the same, so answers are kept.
func (s *Host) try(ctx context.Context, session step.Session, trial adapt.Trial) (*refusal.Refusal, error) {
	s.twin.Lock()
	defer s.twin.Unlock()
	key := trialKey{session.Settings.String(), trial.Setup, trial.SQL}
	if verdict, asked := s.verdicts[key]; asked {
		return verdict, nil
	}
	if len(s.verdicts) == 0 {
		if err := s.Conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+adapt.Twin.Database+" ENGINE = Atomic"); err != nil {
			return nil, err
		}
	}
	verdict, err := s.onTwin(ctx, session, trial)
	if err != nil {
		return nil, err
	}
	if verdict != nil && slices.Contains(aboutTheSandbox, verdict.Code) {
		verdict = nil
	}
	s.verdicts[key] = verdict
	return verdict, nil
}

func (s *Host) onTwin(ctx context.Context, session step.Session, trial adapt.Trial) (verdict *refusal.Refusal, err error) {
	// An object queue takes a second to stop, so its twin stays, under a name of its own.
	name, stays := adapt.Twin.Object, trial.Engine == stream.S3Queue
	if stays {
		name += strconv.Itoa(len(s.verdicts))
	}
	ask := func(sql string) (*refusal.Refusal, error) {
		err := session.Exec(ctx, s, strings.Replace(sql, adapt.Twin.Object, name, 1))
		verdict, _ := refusal.Of(err)
		return verdict, refusal.Ignore(err)
	}
	if trial.Engine == stream.FileLog {
		if err := s.MakeUserDir(ctx, adapt.TwinFolder); err != nil {
			return nil, err
		}
	}
	if trial.Setup != "" {
		if refused, err := ask(trial.Setup); refused != nil || err != nil {
			return nil, err
		}
	}
	verdict, err = ask(trial.SQL)
	if trial.Engine != "" && !stays {
		err = errors.Join(err, s.Conn.Exec(ctx, "DROP TABLE IF EXISTS "+adapt.Twin.SQL()+" SYNC"))
	}
	if trial.Control == "" || verdict == nil || err != nil {
		return verdict, err
	}
	if strings.Contains(verdict.Raw, adapt.Sentinel) {
		return nil, nil
	}
	control, err := ask(trial.Control)
	if control == nil || !strings.Contains(control.Raw, adapt.Sentinel) {
		return nil, err
	}
	return verdict, nil
}
