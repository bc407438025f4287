package live

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"chgate/internal/engine/adapt"
	"chgate/internal/engine/deploy"
	"chgate/internal/model/schema"
	"chgate/internal/model/stream"
	"chgate/internal/project/source"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
	"chgate/sandbox"
)

// RefusedError is a schema that the server does not accept.
type RefusedError struct{ error }

// Up starts a sandbox that runs a schema, with its topics created. The notes say where it is not as declared.
func Up(ctx context.Context, side source.Side, opts sandbox.Options, env Environment) (*sandbox.Sandbox, []string, error) {
	if err := RefuseHidden(side.Statements); err != nil {
		return nil, nil, err
	}
	mask := environmentMask(side.Statements, env, nil)
	side.Statements = bind(side.Statements, env)
	opts.Interactive = true
	if reset := side.Server.OffsetReset.Value; reset == "earliest" || reset == "latest" {
		opts.OffsetReset = reset
	}
	opts.ObjectStore = slices.ContainsFunc(side.Statements, func(s source.Statement) bool {
		return slices.ContainsFunc(lex.Code(s.SQL), func(t lex.Token) bool { return t.Is(stream.S3Queue) })
	})
	sb, err := sandbox.Start(ctx, opts)
	if err != nil {
		return nil, nil, err
	}
	notes, err := install(ctx, sb, &side)
	if err != nil {
		return nil, nil, mask.Error(errors.Join(err, sb.Close()))
	}
	return sb, notes, nil
}

// Watch waits until ctx ends, and gives nil. If the server dies first, it says how.
func Watch(ctx context.Context, sb *sandbox.Sandbox) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
		// A server that refuses the query, as for lack of memory, is still alive.
		if err := sb.Conn.Exec(ctx, "SELECT 1"); errors.Is(err, sandbox.ErrCrashed) || errors.Is(err, sandbox.ErrTimeout) {
			return err
		}
	}
}

func install(ctx context.Context, sb *sandbox.Sandbox, side *source.Side) ([]string, error) {
	server, err := deploy.Open(ctx, sb)
	if err != nil {
		return nil, err
	}
	d, err := server.DeployAsDeclared(ctx, side)
	if err != nil {
		return nil, err
	}
	faults, err := d.Apply(ctx, side.Statements, deploy.Deployed)
	if err != nil {
		return nil, err
	}
	model, err := d.Schema(ctx)
	if err != nil {
		return nil, err
	}
	// Some projects declare again what their migrations have made.
	faults = slices.DeleteFunc(faults, func(f deploy.Fault) bool {
		return f.Exists() && !f.Statement.Migration && model.Get(f.Object) != nil && model.Get(f.Object).Origin.Migration
	})
	if err := refused(faults); err != nil {
		return nil, RefusedError{err}
	}
	return departures(d, model), server.Exec(ctx, "SYSTEM START VIEWS")
}

// departures says how to feed each queue, and where the sandbox is not as declared.
func departures(d *deploy.Deployment, model *schema.Schema) []string {
	var notes []string
	for _, c := range d.Consumers() {
		o := model.Get(c.Name)
		note := fmt.Sprintf("%s reads the topic %s", c.Name, strings.Join(c.Channels, ", "))
		switch {
		case c.Transport == adapt.Folder:
			note = fmt.Sprintf("%s reads the server's folder %s", c.Name, path.Join(d.Server.UserFiles, d.Run, c.Channels[0]))
		case c.Transport == adapt.Bucket:
			note = fmt.Sprintf("%s reads %s/%s/%s/", c.Name, d.Server.S3.Host, d.Run, c.Channels[0])
		case c.StandIn:
			note += ": a Kafka table stands in for " + o.Engine.Name
		case strings.EqualFold(o.Stream.Format(), "AvroConfluent"):
			note += ", with the schema registry at " + d.Server.Registry.Host
		}
		if protocol := o.Stream.Get("kafka_security_protocol"); protocol != "" && !strings.EqualFold(protocol, "plaintext") {
			note += ", in plain text and with no login"
		}
		notes = append(notes, note)
	}
	for _, o := range model.Objects() {
		switch {
		case o.Unrun != "":
			notes = append(notes, fmt.Sprintf("%s is left out: %s", o.Name, o.Unrun))
		case o.StandIn != "":
			notes = append(notes, fmt.Sprintf("%s: %s", o.Name, o.StandIn))
		case o.Kind == ddl.Dictionary && lex.Code(o.Source).At(0).Is("CLICKHOUSE"):
			notes = append(notes, fmt.Sprintf("%s: its source names the sandbox's own host and login", o.Name))
		}
	}
	if slices.ContainsFunc(model.Objects(), (*schema.Object).Clustered) {
		notes = append(notes, "there is one node, so ON CLUSTER and replication are left out")
	}
	if slices.ContainsFunc(model.Objects(), func(o *schema.Object) bool { return o.Kind == ddl.Access }) {
		notes = append(notes, "users, roles and grants are left out")
	}
	return notes
}
