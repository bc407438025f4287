package live

import (
	"context"
	"fmt"
	"strings"
	"time"

	"chgate/internal/sql/lex"
	"chgate/internal/sql/refusal"
)

// nodes puts a survey's questions to every node of a cluster, through the one that answers the DSN.
type nodes struct {
	server  *Server
	timeout time.Duration
	// lacks is told, in a sentence, of whatever could not be read.
	lacks func(sentence string)

	// limits go with each query. mayCutShort says that the user's profile lets a query give part of its answer.
	limits      querySettings
	mayCutShort bool
	// cluster is empty for a single node. shards is 0 if that is unknown.
	cluster string
	shards  int
	shardOf map[string]string
}

// answer is what the nodes gave for one question.
type answer struct {
	rows []nodeRow
	// complete says that every node answered in full. refused is set if none did.
	complete bool
	refused  error
}

// nodeRow is a row as text, in which a NULL is empty.
type nodeRow struct {
	node, shard string
	values      []string
}

// ask runs SELECT columns FROM from on every node. If that fails it makes do with the nodes that can be reached,
// and then with this one. What names the facts, for the sentence that says they are missing.
func (n *nodes) ask(ctx context.Context, what, columns, from string) (answer, error) {
	got, err := n.askCluster(ctx, what, columns, from)
	// Where the shards are unknown, there may be nodes that were not asked.
	got.complete = got.complete && n.shards > 0
	return got, err
}

func (n *nodes) askCluster(ctx context.Context, what, columns, from string) (answer, error) {
	if n.cluster == "" {
		return n.askHere(ctx, what, columns, from)
	}
	everywhere := fmt.Sprintf("SELECT * FROM clusterAllReplicas(%s, view(%s))", lex.Quote(n.cluster), textQuery(columns, from))
	all, err := n.run(ctx, everywhere+n.limits.clause())
	if err != nil || all.refused == nil {
		return all, err
	}
	skipping := strings.Replace(n.limits.clause(), "skip_unavailable_shards = 0", "skip_unavailable_shards = 1", 1)
	some, err := n.run(ctx, everywhere+skipping)
	if err == nil && some.refused != nil {
		some, err = n.askHere(ctx, what, columns, from)
	}
	some.complete = false
	if some.refused == nil {
		n.lacks(fmt.Sprintf("Not every node of the cluster %s could be read (%s), so figures may be too low.", n.cluster, errorName(all.refused)))
	}
	return some, err
}

// askHere asks only the node that answers the DSN.
func (n *nodes) askHere(ctx context.Context, what, columns, from string) (answer, error) {
	got, err := n.run(ctx, textQuery(columns, from)+n.limits.clause())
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
	got := answer{complete: !n.mayCutShort}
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
