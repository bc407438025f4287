package check

import (
	"slices"

	"chgate/internal/lists"
	"chgate/internal/model/schema"
	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/secret"
	"chgate/report"
)

// aboutSource are the rules whose fault lies between a topic and its table.
var aboutSource = []string{"position-reset", "position-at-risk", "backlog-abandoned", "backlog-unreadable", "group-shared"}

// edges draws the pipelines that the change touches, with what it removes from them.
func (r *Rehearsal) edges(findings []report.Finding) []report.Edge {
	var edges []report.Edge
	add := func(edge report.Edge) {
		isSame := func(e report.Edge) bool { return e.From == edge.From && e.To.Name == edge.To.Name }
		if !slices.ContainsFunc(edges, isSame) {
			edges = append(edges, edge)
		}
	}
	for _, side := range []*schema.Schema{r.Pass.Head, r.Pass.Base} {
		for _, inlet := range r.inlets(side) {
			for _, topic := range topicsOf(inlet) {
				add(r.topicEdge(topic, inlet, findings))
			}
			for _, from := range append([]*schema.Object{inlet}, side.Downstream(inlet.Name)...) {
				for _, to := range side.Next(from.Name) {
					add(withFault(report.Edge{From: node(from), To: node(to)}, findings))
				}
			}
		}
	}
	return edges
}

func (r *Rehearsal) topicEdge(topic stream.Source, inlet *schema.Object, findings []report.Finding) report.Edge {
	edge := report.Edge{From: report.Node{Name: secret.HideInText(topic.Name), Kind: report.TopicNode}, To: node(inlet)}
	abandons := func(f report.Finding) bool { return f.Rule == "backlog-abandoned" && f.Object == inlet.Name.String() }
	isNew := !slices.Contains(topicsOf(r.Model.Base.Get(inlet.Name)), topic)
	if isNew && slices.ContainsFunc(findings, abandons) {
		// The fault is at the topic that the table leaves.
		return edge
	}
	return withFault(edge, findings)
}

// withFault marks an edge with the rule of the first error or warning that shows on it and is not accepted.
func withFault(edge report.Edge, findings []report.Finding) report.Edge {
	for _, f := range findings {
		showsHere := f.Object == edge.To.Name && slices.Contains(aboutSource, f.Rule) == (edge.From.Kind == report.TopicNode)
		if showsHere && f.Severity != report.Notice && f.Allowed == "" {
			edge.Fault = f.Rule
			break
		}
	}
	return edge
}

// inlets are the stream tables and the clients' tables that feed a view, in the flows that the change concerns.
func (r *Rehearsal) inlets(side *schema.Schema) []*schema.Object {
	return lists.Where(side.Objects(), func(o *schema.Object) bool {
		isInlet := o.Stream != nil || o.Kind == ddl.Table && len(side.Prev(o.Name)) == 0
		return isInlet && slices.ContainsFunc(side.Downstream(o.Name), (*schema.Object).IsMaterializedView) && r.concerns(o.Name)
	})
}

func topicsOf(o *schema.Object) []stream.Source {
	if o == nil || o.Stream == nil {
		return nil
	}
	return o.Stream.Sources()
}

func node(o *schema.Object) report.Node {
	kind := report.TableNode
	switch {
	case o.Stream != nil:
		kind = report.QueueNode
	case o.Kind == ddl.MaterializedView:
		kind = report.ViewNode
	}
	return report.Node{Name: o.Name.String(), Kind: kind}
}
