package live

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"chgate/internal/project/production"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// SurveyOptions says what a survey covers.
type SurveyOptions struct {
	// Databases limits it; empty means all.
	Databases []string
	// Cluster names the nodes to ask. Empty lets the survey choose.
	Cluster string
	Days    int
	// IgnoreUsers are left out of the counts of reads and inserts.
	IgnoreUsers []string
	// Timeout bounds each query.
	Timeout time.Duration
}

// surveyor fills a survey. What the server refuses to show goes under Missing.
type surveyor struct {
	*nodes
	opts   SurveyOptions
	survey *production.Survey
	// engines has the engine of each table of the survey.
	engines map[string]string
}

// Survey reads the sizes and the usage of a server's tables. It sends nothing but SELECT.
func (s *Server) Survey(ctx context.Context, opts SurveyOptions) (*production.Survey, error) {
	v := &surveyor{opts: opts, engines: map[string]string{}, survey: &production.Survey{
		Taken: time.Now().UTC(), Server: s.Version, Tables: map[string]production.Table{},
	}}
	v.nodes = &nodes{server: s, timeout: opts.Timeout, lacks: func(sentence string) {
		if !slices.Contains(v.survey.Missing, sentence) {
			v.survey.Missing = append(v.survey.Missing, sentence)
		}
	}}
	if err := v.findLimits(ctx); err != nil {
		return nil, err
	}
	if err := v.findCluster(ctx, opts.Cluster); err != nil {
		return nil, err
	}
	v.survey.Shards = v.shards
	for _, read := range []func(context.Context) error{v.readTables, v.readPartitions, v.readColumns, v.readDropLimits, v.readUsage} {
		if err := read(ctx); err != nil {
			return nil, err
		}
	}
	return v.survey, nil
}

// scope is the condition on the rows of a system table that the survey covers.
func (v *surveyor) scope() string {
	if len(v.opts.Databases) == 0 {
		return ownDatabases
	}
	return ownDatabases + " AND database IN " + quotedList(v.opts.Databases)
}

// edit changes a table that the survey has, and passes over any other.
func (v *surveyor) edit(name string, change func(*production.Table)) {
	if table, listed := v.survey.Tables[name]; listed {
		change(&table)
		v.survey.Tables[name] = table
	}
}

func tableKey(database, table string) string {
	return ddl.Name{Database: database, Object: table}.String()
}

func (v *surveyor) readTables(ctx context.Context) error {
	// A view with its own storage reports that storage's totals.
	answer, err := v.ask(ctx, "The tables", "database, name, engine, total_rows, total_bytes",
		"system.tables WHERE "+v.scope()+" AND NOT match(name, "+innerTable+") AND NOT startsWith(name, '_chgate_')")
	if err != nil {
		return err
	}
	if answer.refused != nil {
		return v.server.failure("list the tables", answer.refused)
	}
	rows, bytes := perShard{}, perShard{}
	for _, r := range answer.rows {
		name, engine := tableKey(r.values[0], r.values[1]), r.values[2]
		v.engines[name] = engine
		// These engines report rows that they only pass on or cache.
		if !slices.Contains([]string{"Distributed", "Buffer", "Dictionary"}, engine) {
			rows.add(name, r.shard, r.values[3])
			bytes.add(name, r.shard, r.values[4])
		}
	}
	for name := range v.engines {
		table := production.Table{Rows: rows.total(name), Bytes: bytes.total(name)}
		if v.shards != 1 && v.cluster != "" {
			table.NodeBytes = bytes.largest(name)
		}
		v.survey.Tables[name] = table
	}
	for _, database := range v.opts.Databases {
		if !slices.ContainsFunc(answer.rows, func(r nodeRow) bool { return r.values[0] == database }) {
			return usagef("--database: the server shows this user no table in %q", database)
		}
	}
	return nil
}

func (v *surveyor) readPartitions(ctx context.Context) error {
	answer, err := v.ask(ctx, "The partitions", "database, table, uniqExact(partition_id)",
		"system.parts WHERE active AND "+v.scope()+" GROUP BY database, table")
	for _, r := range answer.rows {
		v.edit(tableKey(r.values[0], r.values[1]), func(t *production.Table) {
			t.Partitions = production.Counted(max(t.Partitions.N, number(r.values[2])))
		})
	}
	return err
}

func (v *surveyor) readColumns(ctx context.Context) error {
	answer, err := v.ask(ctx, "The columns", "database, table, name, data_compressed_bytes", "system.columns WHERE "+v.scope())
	bytes := perShard{}
	for _, r := range answer.rows {
		v.edit(tableKey(r.values[0], r.values[1]), func(t *production.Table) {
			// The server knows no sizes of the columns in compact parts, and says 0.
			key := strings.Join(r.values[:3], "\x00")
			if r.values[3] != "0" {
				bytes.add(key, r.shard, r.values[3])
			}
			if t.Columns == nil {
				t.Columns = map[string]production.Column{}
			}
			t.Columns[r.values[2]] = production.Column{Bytes: bytes.total(key)}
		})
	}
	return err
}

// readDropLimits takes the server's limits, and lays those of the user's profile over them, as ClickHouse does.
func (v *surveyor) readDropLimits(ctx context.Context) error {
	const names = "name IN ('max_table_size_to_drop', 'max_partition_size_to_drop')"
	limits := map[string]uint64{}
	for _, from := range []string{
		"system.server_settings WHERE " + names,
		fmt.Sprintf("system.settings WHERE %s AND (changed OR value != '%d')", names, production.DefaultDropLimit),
	} {
		answer, err := v.askHere(ctx, "The limits on DROP", "name, value", from)
		if err != nil {
			return err
		}
		for _, r := range answer.rows {
			limits[r.values[0]] = number(r.values[1])
		}
	}
	unlessDefault := func(name string) production.Count {
		if limit, found := limits[name]; found && limit != production.DefaultDropLimit {
			return production.Counted(limit)
		}
		return production.Count{}
	}
	v.survey.TableDropLimit = unlessDefault("max_table_size_to_drop")
	v.survey.PartitionDropLimit = unlessDefault("max_partition_size_to_drop")
	return nil
}

// perShard holds a figure for each key and shard. Of a shard's replicas, the one that has most counts.
type perShard map[string]map[string]uint64

// add takes a figure as the server printed it. A NULL is empty, and stays unknown.
func (p perShard) add(key, shard, figure string) {
	if figure == "" {
		return
	}
	if p[key] == nil {
		p[key] = map[string]uint64{}
	}
	p[key][shard] = max(p[key][shard], number(figure))
}

func (p perShard) total(key string) production.Count {
	var sum uint64
	for _, n := range p[key] {
		sum += n
	}
	return production.Count{N: rounded(sum), Known: p[key] != nil}
}

func (p perShard) largest(key string) production.Count {
	var most uint64
	for _, n := range p[key] {
		most = max(most, n)
	}
	return production.Count{N: rounded(most), Known: p[key] != nil}
}

// rounded keeps two digits, so that a refresh changes few lines. It rounds up, so that no table slips under a limit.
func rounded(n uint64) uint64 {
	unit := uint64(1)
	for n/unit >= 100 {
		unit *= 10
	}
	return (n + unit - 1) / unit * unit
}

// number reads an unsigned figure that the server printed.
func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 64)
	return n
}

// quotedList is the right side of an IN.
func quotedList(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = lex.Quote(text)
	}
	return fmt.Sprintf("[%s]", strings.Join(quoted, ", "))
}
