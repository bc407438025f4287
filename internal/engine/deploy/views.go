package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/sync/errgroup"

	"chgate/internal/engine/adapt"
	"chgate/internal/model/schema"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/query"
)

// explained keeps the views that a server has explained, by the text of all that their meaning depends on.
type explained struct {
	mu    sync.Mutex
	views map[string]*schema.View
}

func (e *explained) get(key string) *schema.View {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.views[key]
}

func (e *explained) put(key string, v *schema.View) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.views == nil {
		e.views = map[string]*schema.View{}
	}
	e.views[key] = v
}

// withViews gives each view of a model its schema.View. Stored are the definitions as the sandbox holds
// them: only those are adapted, so only those may be put to the server.
func (s *Host) withViews(ctx context.Context, model *schema.Schema, stored []*ddl.Object) (*schema.Schema, error) {
	queries := map[ddl.Name]string{}
	for _, o := range stored {
		queries[o.Name] = o.Query
	}
	names := schema.Names(model.Objects())
	lenient := clickhouse.Settings{}
	for _, name := range s.lenient {
		lenient[name] = 1
	}
	var group errgroup.Group
	group.SetLimit(Workers)
	for _, o := range model.Objects() {
		if o.Kind != ddl.View && o.Kind != ddl.MaterializedView {
			continue
		}
		if queries[o.Name] == "" || o.Unrun != "" {
			o.View = &schema.View{Unread: "the sandbox does not hold it"}
			continue
		}
		sql := adapt.WithClockStopped(queries[o.Name], query.Now)
		key := o.Name.Database + "\n" + sql + definitionsNeeded(model, o)
		if o.View = s.explained.get(key); o.View != nil {
			continue
		}
		group.Go(func() error {
			tree, err := query.Explain(ctx, s.Conn, sql, nil, names)
			if _, unread := errors.AsType[*query.Unread](err); unread {
				// Turning the strict checks off is slow, so it is done only for a view that needs it.
				tree, err = query.Explain(ctx, s.Conn, sql, lenient, names)
			}
			if unread, ok := errors.AsType[*query.Unread](err); ok {
				o.View = &schema.View{Unread: unread.Why}
				return nil
			}
			if err != nil {
				return fmt.Errorf("read the view %s: %w", o.Name, err)
			}
			o.View = schema.NewView(tree, o.Name.Database)
			if o.Kind == ddl.MaterializedView {
				if o.View.Sample, err = query.MeasureSample(ctx, s.Conn, tree); err != nil {
					return fmt.Errorf("measure the sample that %s takes: %w", o.Name, err)
				}
			}
			s.explained.put(key, o.View)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return schema.New(model.Objects()), nil
}

// definitionsNeeded joins the definitions of all that a view reads, directly or not.
func definitionsNeeded(model *schema.Schema, view *schema.Object) string {
	var text strings.Builder
	needed := []*schema.Object{view}
	for i := 0; i < len(needed); i++ {
		for _, o := range model.Needs(needed[i]) {
			if !slices.Contains(needed, o) {
				needed = append(needed, o)
				fmt.Fprintln(&text, o.SQL(), o.Detached)
			}
		}
	}
	return text.String()
}
