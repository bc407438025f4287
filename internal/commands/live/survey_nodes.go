package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// surveyMemory bounds the memory of each of a survey's queries, on each node.
const surveyMemory = 1 << 30

// nodes puts a survey's questions to every node of a cluster, through the one that answers the DSN.
type nodes struct {
	server  *Server
	timeout time.Duration
	// lacks is told, in a sentence, of whatever could not be read.
	lacks func(sentence string)

	// limits is the SETTINGS clause of each query. It is empty for a user who may change no setting.
	limits string
	// cluster is empty for a single node. shards is 0 if that is unknown.
	cluster string
	shards  int
	shardOf map[string]string
}

// answer is what the nodes gave for one question.
type answer struct {
	rows []nodeRow
	// complete says that every node answered. refused is set if none did.
	complete bool
	refused  error
}

// nodeRow is a row as text, in which a NULL is empty.
type nodeRow struct {
	node, shard string
	values      []string
}

// find chooses the cluster, and learns the shard of each node.
func (n *nodes) find(ctx context.Context, cluster string) error {
	readonly, err := n.server.text(ctx, "SELECT toString(getSetting('readonly'))")
	if err != nil {
		return err
	}
	if readonly != "1" {
		// With an overflow mode of break, a query that hits a limit would pass for a whole answer.
		n.limits = fmt.Sprintf(" SETTINGS max_execution_time = %d, max_memory_usage = %d, max_threads = 2, timeout_overflow_mode = 'throw', "+
			"read_overflow_mode = 'throw', group_by_overflow_mode = 'throw', result_overflow_mode = 'throw'", max(int(n.timeout.Seconds()), 1), surveyMemory)
	}
	if err := n.choose(ctx, cluster); err != nil || n.cluster == "" {
		return err
	}
	members, err := n.ask(ctx, "The shards", "shard_num", "system.clusters WHERE is_local AND cluster = "+lex.Quote(n.cluster))
	n.shardOf = map[string]string{}
	for _, member := range members.rows {
		n.shardOf[member.node] = member.values[0]
	}
	return err
}

// choose takes, of this node's clusters, the one that most Distributed tables name, and then the one with most nodes.
func (n *nodes) choose(ctx context.Context, named string) error {
	clusters, err := n.askHere(ctx, "The clusters", "cluster, uniqExact(shard_num), uniqExact(host_address, port), max(is_local)", "system.clusters GROUP BY cluster ORDER BY cluster")
	if err != nil || clusters.refused != nil {
		n.cluster = named
		return err
	}
	distributed, err := n.askHere(ctx, "The Distributed tables", "engine_full", "system.tables WHERE engine = 'Distributed' AND "+ownDatabases)
	if err != nil {
		return err
	}
	uses := map[string]int{}
	for _, table := range distributed.rows {
		uses[lex.Code(table.values[0]).At(2).Value()]++
	}
	candidates := slices.DeleteFunc(clusters.rows, func(r nodeRow) bool {
		isLocal := r.values[3] == "1"
		return named != "" && r.values[0] != named || named == "" && !isLocal
	})
	switch {
	case len(candidates) == 0 && named != "":
		return usagef("--cluster: the server has no cluster %q", named)
	case len(candidates) == 0 && len(distributed.rows) > 0:
		n.lacks("The server has Distributed tables and belongs to none of its clusters, so only this node was read. Name the cluster with --cluster.")
		return nil
	case len(candidates) == 0:
		n.shards = 1
		return nil
	}
	best := slices.MaxFunc(candidates, func(a, b nodeRow) int {
		return cmp.Or(cmp.Compare(uses[a.values[0]], uses[b.values[0]]), cmp.Compare(number(a.values[2]), number(b.values[2])))
	})
	n.shards = int(number(best.values[1]))
	if number(best.values[2]) > 1 {
		n.cluster = best.values[0]
	}
	return nil
}

// ask runs SELECT columns FROM from on every node. If that fails it makes do with the nodes that can be reached, and then with this one.
func (n *nodes) ask(ctx context.Context, what, columns, from string) (answer, error) {
	if n.cluster == "" {
		got, err := n.askHere(ctx, what, columns, from)
		got.complete = got.complete && n.shards > 0
		return got, err
	}
	everywhere := fmt.Sprintf("SELECT * FROM clusterAllReplicas(%s, view(%s))%s", lex.Quote(n.cluster), textQuery(columns, from), n.limits)
	strict, lenient := everywhere, everywhere
	if n.limits != "" {
		strict, lenient = everywhere+", skip_unavailable_shards = 0", everywhere+", skip_unavailable_shards = 1"
	}
	all, err := n.run(ctx, strict)
	if err != nil || all.refused == nil {
		return all, err
	}
	some, err := n.run(ctx, lenient)
	if err == nil && some.refused != nil {
		some, err = n.askHere(ctx, what, columns, from)
	}
	if some.complete = false; some.refused == nil {
		n.lacks(fmt.Sprintf("Not every node of the cluster %s could be read (%s), so figures may be too low.", n.cluster, errorName(all.refused)))
	}
	return some, err
}

// askHere asks only the node that answers the DSN.
func (n *nodes) askHere(ctx context.Context, what, columns, from string) (answer, error) {
	got, err := n.run(ctx, textQuery(columns, from)+n.limits)
	if got.refused != nil {
		table, _, _ := strings.Cut(from, " ")
		n.lacks(fmt.Sprintf("%s could not be read from %s (%s).", what, table, errorName(got.refused)))
	}
	return got, err
}

// textQuery selects one array of text: the node's name, and then the columns.
func textQuery(columns, from string) string {
	items := []string{"concat(hostName(), '/', toString(serverUUID()))"}
	for _, column := range lex.Code(columns).List() {
		items = append(items, "ifNull(toString("+column.String()+"), '')")
	}
	return "SELECT CAST([" + strings.Join(items, ", ") + "], 'Array(String)') AS fields FROM " + from
}

func (n *nodes) run(ctx context.Context, query string) (answer, error) {
	// The client would turn a deadline into a setting, which a read-only user may not send.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(2*n.timeout, cancel).Stop()
	rows, err := queryRows[[]string](ctx, n.server, query)
	if isRefusal(err) {
		return answer{refused: err}, nil
	} else if err != nil {
		return answer{}, n.server.failure("survey the server", err)
	}
	got := answer{complete: true}
	for _, row := range rows {
		got.rows = append(got.rows, nodeRow{node: row[0], shard: n.shardOf[row[0]], values: row[1:]})
	}
	return got, nil
}

// errorName says why the server refused. Its own message may quote a query or an address, and so stays out of the file.
func errorName(err error) string {
	switch code := codeOf(err); code {
	case refusal.UnknownTable:
		return "there is no such table"
	case codeAccessDenied:
		return "a grant is missing"
	case codeTimeout:
		return "it took longer than --timeout"
	default:
		return fmt.Sprintf("error %d", code)
	}
}
