package deploy

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"chgate/internal/model/step"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/refusal"
	"chgate/sandbox"
)

// Checks says how strictly the server is to judge a statement.
type Checks bool

// The two ways. Strict is how production judges a new statement. Lenient also takes what
// a deployed schema may have been created with, such as a suspicious type.
const (
	Strict  Checks = true
	Lenient Checks = false
)

// ownSetting matches the names that a server takes without listing them.
var ownSetting = regexp.MustCompile(`^(param|custom|SQL)_`)

// Session is what a statement runs with in the sandbox. With Strict checks, a SET that the server does not know is refused.
func (d *Deployment) Session(ctx context.Context, s source.Statement, checks Checks) (step.Session, error) {
	session := step.SessionOf(s)
	own := session.Settings
	if known, _ := d.Has(ddl.Name{Database: s.Database}); !known || s.Database == "default" {
		session.Database = ""
	}
	if session.Settings = d.Adapter.Session(own); len(session.Settings) > 0 {
		// Settings travel as parameters of a URL, where another name could mean something else.
		listed, err := d.settingNames(ctx)
		if err != nil {
			return session, err
		}
		unknown := func(name string) bool { return !slices.Contains(listed, name) }
		for _, setting := range own {
			if checks == Strict && unknown(setting.Name) && !ownSetting.MatchString(setting.Name) {
				return session, refusal.New(refusal.UnknownSetting, fmt.Sprintf("The SET before it names %s, which is no setting. (UNKNOWN_SETTING)", setting.Name))
			}
		}
		session.Settings = session.Settings.Without(unknown)
	}
	if checks == Lenient {
		for _, name := range d.Server.lenient {
			session.Settings = session.Settings.With(name, "1")
		}
	}
	return session, nil
}

func (d *Deployment) settingNames(ctx context.Context) (_ []string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.settings == nil {
		d.settings, err = d.Server.Strings(ctx, "SELECT name FROM system.settings")
	}
	return d.settings, err
}

// ExecIn runs SQL as it is, and makes the server a step.Server.
func (s *Host) ExecIn(ctx context.Context, database, sql string) error {
	if database != "" {
		ctx = sandbox.WithDatabase(ctx, database)
	}
	return s.Exec(ctx, sql)
}

// OnlyParses reports whether the server would parse a statement on rows and not run it, since it reaches another system.
func (d *Deployment) OnlyParses(s source.Statement) bool {
	p := d.Prepare(s)
	return p.SyntaxOnly || d.unrunMention(p) != ""
}
