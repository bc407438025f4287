package adapt

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// Transport is how messages reach a stream table in the sandbox.
type Transport int

// The transports. An engine that the sandbox cannot run gets a Kafka table as its stand-in.
const (
	Broker Transport = iota
	Bucket
	Folder
)

// Consumer is a stream table as the sandbox runs it.
type Consumer struct {
	Name      ddl.Name
	Transport Transport
	// Channels are the topics, or the one folder, that it reads.
	Channels []string
	// Group and Client identify it to the broker. Client differs for each table created.
	Group, Client string
	// FromEnd are the topics at whose end a new group starts.
	FromEnd []string
	// StandIn marks a Kafka table that stands in for another engine.
	StandIn bool
	// KeeperPath is where an S3Queue lists the files that it has processed.
	KeeperPath string
}

// TransportOf is how messages will reach a table.
func (t Target) TransportOf(table *stream.Table) Transport {
	switch name := table.Engine.Name(); {
	case name == stream.FileLog:
		return Folder
	case name == stream.S3Queue && t.Bucket != "":
		return Bucket
	}
	return Broker
}

// Format is the format of a table's messages in the sandbox. JSONEachRow stands in for
// CapnProto where the server is built without it, and for a format that is a variable with no value.
func (t Target) Format(table *stream.Table) string {
	format := table.Format()
	isLacking := strings.EqualFold(format, "CapnProto") && !t.HasCapnProto
	if isLacking || stream.Placeholder.MatchString(format) {
		return "JSONEachRow"
	}
	return format
}

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,200}$`)

// Channel is a source's topic or folder in the sandbox. A topic keeps its name where it can, since views read _topic.
func Channel(t *stream.Table, s stream.Source) string {
	isReserved := strings.Trim(s.Channel, ".") == "" || strings.HasPrefix(s.Channel, "__")
	if t.Engine.Name() == stream.Kafka && legalTopic.MatchString(s.Channel) && !isReserved {
		return s.Channel
	}
	return "chgate-" + digest(t.Engine.Name()+" "+s.Channel)
}

func digest(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

func (a *Adapter) stream(p *Prepared) {
	r := p.record
	r.settings, r.keepKeys = p.Object.Settings, true
	t := a.resolve(r)
	if !wellFormed(p.Object.Settings) {
		p.SyntaxOnly = true
		return
	}
	if t.Conflict != "" {
		p.Refusal = fmt.Sprintf("%s is given both as an argument of the engine and in SETTINGS", t.Conflict)
	}
	p.removeClauses("SETTINGS")
	consumer := &Consumer{Transport: a.target.TransportOf(t)}
	// A list of topics may be empty. The server takes that, and the table reads nothing.
	readsNothing := len(t.Sources()) == 0
	if a.opts.Mode == Flowing && (readsNothing || a.opts.AsItself == nil || !a.opts.AsItself(t)) {
		consumer.Transport = Broker
	}
	for _, s := range t.Sources() {
		consumer.Channels = append(consumer.Channels, Channel(t, s))
		if t.SkipsBacklog(s) {
			consumer.FromEnd = append(consumer.FromEnd, Channel(t, s))
		}
	}
	switch {
	case t.Unresolved:
		r.standIn = "a Null table stands in: the named collection " + t.Collection + " is not in the repository"
		fallthrough
	case a.opts.Mode == AsNull, a.opts.Mode == Flowing && readsNothing:
		p.setEngine("Null")
		a.addVirtuals(p, t, "MATERIALIZED", nil)
		return
	case consumer.Transport == Folder:
		p.setEngine(a.fileLog(t, consumer))
	case consumer.Transport == Bucket:
		p.setEngine(a.s3Queue(t, consumer))
	case t.Engine.Name() == stream.Kafka && a.opts.Mode == AsDeclared:
		p.setEngine("Kafka SETTINGS " + a.declaredKafka(t, consumer).String())
	case t.Engine.Name() == stream.Kafka:
		p.setEngine("Kafka SETTINGS " + a.kafka(t, kafkaSettings(t), consumer).String())
	default:
		consumer.StandIn = true
		p.setEngine("Kafka SETTINGS " + a.kafka(t, standInSettings(t), consumer).String())
		kafka, _ := stream.Lookup(stream.Kafka)
		a.addVirtuals(p, t, "ALIAS", kafka.Virtuals())
		p.plainColumns()
	}
	r.consumer, p.Consumer = consumer, consumer
}

// virtualMark is the comment of a column that stands for a virtual one. The model leaves such columns out.
const virtualMark = "chgate:virtual"

// addVirtuals declares the engine's virtual columns on a stand-in, but for those that it has.
func (a *Adapter) addVirtuals(p *Prepared, t *stream.Table, kind string, has []ddl.Column) {
	var added []string
	for _, c := range t.Engine.Virtuals() {
		_, declared := p.Object.Column(c.Name)
		builtIn := slices.ContainsFunc(has, func(h ddl.Column) bool { return h.Name == c.Name && strings.Contains(c.Type, h.Type) })
		unread := a.opts.Mentioned != nil && !a.opts.Mentioned(c.Name)
		if declared || builtIn || unread {
			continue
		}
		c.DefaultKind, c.Default, c.Comment = kind, "defaultValueOfTypeName("+lex.Quote(c.Type)+")", virtualMark
		if sources := t.Sources(); c.Name == "_topic" && len(sources) > 0 {
			c.Default = lex.Quote(Channel(t, sources[0]))
		} else if strings.HasPrefix(c.Type, "Nullable(DateTime") && kind != "ALIAS" {
			c.Default = fmt.Sprintf("toDateTime(%d)", a.opts.Clock.Unix())
		} else if kind == "ALIAS" && c.Name != "_error" {
			// The real value is not known, so the rehearsal must see that it cannot compare it.
			c.Default = "CAST(toString(rand() % 2000000000 + 1000000000), " + lex.Quote(c.Type) + ")"
		}
		added = append(added, c.SQL())
	}
	if list := p.Clause(ddl.ColumnList).Body; len(added) > 0 && len(list) > 1 {
		p.insertBefore(list[1], strings.Join(added, ", ")+", ")
	}
}

// plainColumns takes out defaults, which Kafka refuses and the engine that it stands in for accepts.
func (p *Prepared) plainColumns() {
	if !slices.ContainsFunc(p.Object.Columns, func(c ddl.Column) bool { return c.DefaultKind != "" }) {
		return
	}
	p.record.keepColumns = true
	for _, item := range p.Clause(ddl.ColumnList).Body.Inside(0).List() {
		if i := max(item.Find("DEFAULT"), item.Find("MATERIALIZED")); i > 1 {
			p.remove(item[i:])
		}
	}
}
