package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"chgate/internal/engine/process"
	"chgate/internal/model/plan"
	"chgate/internal/model/step"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
	"chgate/internal/sql/secret"
	"chgate/internal/words"
)

// Refused is a reason for which Apply ran none of the plan's statements.
type Refused string

func (r Refused) Error() string { return string(r) }

// ApplyOptions says how to run a plan.
type ApplyOptions struct {
	// Options are for the comparison after the last statement.
	Options
	// Lease is how long the lock outlives a run that is killed.
	Lease time.Duration
	// Patience is how long queues have to resume, and mutations to move, after the last statement.
	Patience time.Duration
	// Say is told of each statement, without its secrets, before it runs, and of each wait.
	Say func(line string)
}

// run is one plan on its way through a server.
type run struct {
	*Server
	ApplyOptions
	plan *Plan
	lock *lock
	// atStart is the server's schema once it was locked.
	atStart  *catalog
	rebuilds []*rebuild
	ran      int
	// problems do not stop the plan, and make the run fail at its end.
	problems []error
}

// Apply runs a plan under a lock, and checks the result. The error is a Refused if no statement of the plan ran.
func (s *Server) Apply(ctx context.Context, p *Plan, opts ApplyOptions) error {
	r := &run{Server: s, ApplyOptions: opts, plan: p}
	r.lock = newLock(ctx, s, opts.Lease, opts.Say)
	defer r.cleanUp(ctx)
	if err := r.prepare(ctx); err != nil {
		return err
	}
	for i := range p.Steps {
		if err := r.step(ctx, i); err != nil {
			// The error is not wrapped, so that no caller takes it for a Refused: statements may have run by now.
			return fmt.Errorf("%s\n%d of %d statements ran, and ingestion may be paused. Run apply again to go on from there",
				errors.Join(append(r.problems, err)...).Error(), r.ran, len(p.Steps))
		}
	}
	problems, err := r.verify(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("every statement ran, and the result could not be checked: %w", errors.Join(append(problems, err)...))
	case len(problems) > 0:
		return fmt.Errorf("every statement ran, but:\n%w", errors.Join(problems...))
	}
	return nil
}

// Ready reports, as a Refused, what would stop Apply before its first statement. It only reads, and takes no lock.
func (s *Server) Ready(ctx context.Context, p *Plan) error {
	return (&run{Server: s, plan: p}).check(ctx)
}

// clusterIn is the cluster on which the plan's statements work in a database, or empty.
func (p *Plan) clusterIn(database string) string {
	for _, s := range p.Steps {
		if s.Stmt.Name().Database == database && s.Stmt.Cluster() != "" {
			return s.Stmt.Cluster()
		}
	}
	return ""
}

// databases are those that the plan works in, in the order in which every run locks them.
func (p *Plan) databases() []string {
	names := slices.Clone(p.changed)
	for _, s := range p.Steps {
		names = append(names, s.Objects()...)
	}
	var databases []string
	for _, name := range names {
		databases = append(databases, name.Database)
	}
	slices.Sort(databases)
	return slices.Compact(databases)
}

// lockDatabases locks those of the databases that exist and can hold a table.
func (r *run) lockDatabases(ctx context.Context, databases ...string) error {
	now := &catalog{objects: map[ddl.Name]*definition{}}
	if err := r.readDatabases(ctx, now); err != nil {
		return r.failure("list the databases", err)
	}
	for _, database := range databases {
		d := now.objects[ddl.Name{Database: database}]
		if d == nil || !slices.Contains(ownEngines, cmp.Or(d.Engine.Name, "Atomic")) {
			continue
		}
		if err := r.lock.take(ctx, database, now.clusterIn(database, r.plan.clusterIn(database))); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) prepare(ctx context.Context) error {
	if err := r.lockDatabases(ctx, r.plan.databases()...); err != nil {
		return err
	}
	if err := r.check(ctx); err != nil {
		return err
	}
	return r.checkInterrupted(ctx)
}

// check reads the server, and refuses if the plan does not fit it.
func (r *run) check(ctx context.Context) (err error) {
	if r.atStart, err = r.catalog(ctx); err != nil {
		return err
	}
	if changed := r.plan.outdated(r.atStart); len(changed) > 0 {
		return Refused(fmt.Sprintf("the server's schema changed during the rehearsal or after it, in %s; make the plan again",
			strings.Join(changed, ", ")))
	}
	r.rebuilds = findRebuilds(r)
	for _, b := range r.rebuilds {
		if err := b.ready(ctx); err != nil {
			return err
		}
	}
	return nil
}

// step runs the plan's ith statement, between the checks that a rebuild wants around it.
func (r *run) step(ctx context.Context, i int) error {
	s := r.plan.Steps[i]
	for _, b := range r.rebuilds {
		if err := b.before(ctx, i); err != nil {
			return err
		}
	}
	database := s.Stmt.Name().Database
	if s.Stmt.Kind == ddl.Database && s.Stmt.Verb == ddl.Drop {
		if err := r.lock.giveBack(ctx, database); err != nil {
			return err
		}
	}
	d := r.atStart.objects[s.Stmt.Name()]
	if isLeftCopy := d != nil && d.isOwn() && d.Comment == plan.Temporary; isLeftCopy && s.Stmt.Verb == ddl.Drop {
		// An interrupted copy holds nothing that its table lacks, so the server's limit on drops need not protect it.
		s.Session.Settings = s.Session.Settings.With("max_table_size_to_drop", "0")
	}
	r.Say(fmt.Sprintf("[%d/%d] %s", i+1, len(r.plan.Steps), summary(r.plan.Mask.SQL(s.Stmt.SQL))))
	if err := r.execPlanned(ctx, s); err != nil {
		return err
	}
	r.ran++
	var errs []error
	if s.Stmt.Kind == ddl.Database && s.Stmt.Verb == ddl.Create {
		errs = append(errs, r.lockDatabases(ctx, database))
	}
	for _, b := range r.rebuilds {
		errs = append(errs, b.after(ctx, i))
	}
	return errors.Join(errs...)
}

// execPlanned runs a step of the plan. A check that fails before its table's exchange stops the plan. One that fails
// after it lets the plan go on, so that ingestion resumes, and the old table keeps the marks that tell its late rows.
func (r *run) execPlanned(ctx context.Context, s step.Step) error {
	if s.Does(step.DropsColumn) && s.Stmt.Name() == plan.CopyName(s.Object) && len(r.problems) > 0 {
		return nil
	}
	swappedIt := func(earlier step.Step) bool { return earlier.Stmt.Verb == ddl.Exchange && earlier.Object == s.Object }
	if slices.ContainsFunc(r.plan.Steps[:r.ran], swappedIt) {
		return r.noteFailedCheck(r.exec(ctx, s))
	}
	return r.exec(ctx, s)
}

// noteFailedCheck keeps a check's failure for the end of the run, and returns any other error.
func (r *run) noteFailedCheck(err error) error {
	if _, failed := errors.AsType[failedCheck](err); failed {
		r.problems = append(r.problems, err)
		return nil
	}
	return err
}

// failedCheck is what one of the plan's checks has found.
type failedCheck string

func (f failedCheck) Error() string { return string(f) }

// exec runs a statement in its session, if this run still has the lock.
func (r *run) exec(ctx context.Context, s step.Step) error {
	if err := r.lock.renew(ctx); err != nil {
		return err
	}
	err := s.Exec(ctx, r.Server)
	if err == nil {
		return nil
	}
	if refused, ok := refusal.Of(err); ok && refused.Code == codeThrown && s.Is(step.Check) {
		return failedCheck(s.CheckMessage())
	}
	// The server's message may quote the statement.
	message := err.Error()
	if failed, ok := errors.AsType[*url.Error](err); ok {
		message = failed.Err.Error()
	}
	for _, p := range secret.FindPrivate(s.Stmt.Tokens) {
		message = strings.ReplaceAll(message, p.Token.Text, lex.Quote(p.Shown()))
		for _, part := range p.Parts() {
			message = strings.ReplaceAll(message, part, secret.Hidden)
		}
	}
	return r.failure(summary(r.plan.Mask.SQL(s.Stmt.SQL)), errors.New(message))
}

// cleanUp undoes what must not outlive the run, even after an interrupt.
func (r *run) cleanUp(ctx context.Context) {
	defer process.AtExit(func() {})() // the process waits for this
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer time.AfterFunc(timeToTidyAfterAStop, cancel).Stop()
	for _, s := range r.plan.Steps[r.ran:] {
		if !slices.ContainsFunc(r.plan.Steps[:r.ran], func(done step.Step) bool { return ends(s, done) }) {
			continue
		}
		if err := r.exec(ctx, s); err != nil {
			r.Say(fmt.Sprintf("warning: %v; the next apply does that", err))
		}
	}
	if err := r.lock.release(ctx); err != nil {
		r.Say(fmt.Sprintf("warning: %v; it expires in %s", err, r.Lease))
	}
}

// ends reports whether a step ends a burden that an earlier one put on a table's clients: a held setting, or the view
// that feeds a copy.
func ends(s, earlier step.Step) bool {
	for _, setting := range plan.HeldSettings {
		if alters(earlier, setting) && alters(s, setting) {
			return s.Object == earlier.Object
		}
	}
	view := earlier.Stmt.Name()
	return plan.IsFeed(view) && earlier.Stmt.Verb == ddl.Create && s.Stmt.Verb == ddl.Drop && s.Stmt.Name() == view
}

func alters(s step.Step, setting string) bool {
	return s.Stmt.Verb == ddl.Alter && s.Stmt.Body.Mentions(setting)
}

const summaryLength = 100

func summary(sql string) string {
	return words.Cut(lex.Code(secret.Hide(sql)).String(), summaryLength)
}
