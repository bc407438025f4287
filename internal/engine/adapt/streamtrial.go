package adapt

import (
	"path"
	"regexp"
	"slices"
	"strconv"

	"chgate/internal/model/stream"
	"chgate/internal/sql/ddl"
	"chgate/internal/sql/lex"
)

// namesElsewhere matches the stream engines' settings whose value is an address, a file or a place in Keeper.
var namesElsewhere = regexp.MustCompile(`(_(url|uri|address|host_port|server_list|broker_list|connection_string|` +
	`credential_file|schema)|^format_schema.*|keeper_path|replica_name)$`)

// anyServersConsumers is how many consumers every server allows a table. Beyond that, the limit is its number of cores.
const anyServersConsumers = 16

// TwinFolder is where, among the user files, a FileLog twin finds nothing to read.
const TwinFolder = "twin"

func (a *Adapter) streamTrials(t *stream.Table, declared ddl.Settings) []Trial {
	settings := inert(declared)
	switch {
	case t.Engine.Name() == stream.Kafka:
		return a.kafkaTrials(t)
	case t.Engine.Name() == stream.FileLog:
		folder := path.Join(a.target.UserFiles, TwinFolder) + "/"
		engine := ddl.Engine{Name: stream.FileLog, Args: []string{lex.Quote(folder), "'CSV'"}}
		return []Trial{{Engine: engine.Name, SQL: twin(engine, settings)}}
	case a.canAsk(t):
		created := Trial{Engine: stream.S3Queue, SQL: a.queueTwin(t, settings), Inferred: t.Engine.Name() != stream.S3Queue}
		return append([]Trial{created}, a.learnAlterable(t, settings)...)
	}
	engine := ddl.Engine{Name: t.Engine.Name()}
	switch engine.Name {
	case stream.S3Queue:
		engine.Args = []string{"'http://chgate.invalid/bucket/*'", "NOSIGN", "'CSV'"}
	case stream.AzureQueue:
		engine.Args = []string{"'http://chgate.invalid'", "'container'", "'*'", "'account'", "'eA=='", "'CSV'"}
	}
	control := twin(engine, ddl.Settings{{Name: Sentinel, SQL: "1"}})
	return []Trial{{Engine: engine.Name, SQL: twin(engine, settings.With(Sentinel, "1")), Control: control}}
}

// kafkaTrials try the settings about pace, which the sandbox's table has its own values for.
func (a *Adapter) kafkaTrials(t *stream.Table) []Trial {
	declared := inert(t.Args).Without(func(name string) bool {
		_, inherited := t.Inherited(name)
		// A collection may hold any key. One that the engine does not know is passed over.
		return !pacing.MatchString(name) || inherited && !slices.Contains(checkedKafkaSettings, name)
	})
	if len(declared) == 0 {
		return nil
	}
	engine := ddl.Engine{Name: stream.Kafka, Args: []string{lex.Quote(a.target.Broker), "'chgate-twin'", "'chgate-twin'", "'CSV'"}}
	for i, setting := range declared {
		declared[i] = quotedIfBare(setting)
	}
	declared = replaced(declared, "kafka_keeper_path", "/chgate/twin")
	if n, _ := strconv.Atoi(declared.Get("kafka_num_consumers")); n > anyServersConsumers {
		// The server stops at the first fault, and this one is only a warning, so it comes last.
		within := declared.With("kafka_num_consumers", strconv.Itoa(anyServersConsumers))
		return []Trial{{Engine: engine.Name, SQL: twin(engine, within)}, {Engine: engine.Name, SQL: twin(engine, declared)}}
	}
	return []Trial{{Engine: engine.Name, SQL: twin(engine, declared)}}
}

// checkedKafkaSettings are those whose values the server checks when it creates a table.
var checkedKafkaSettings = []string{"kafka_num_consumers", "kafka_max_block_size", "kafka_poll_max_batch_size"}

// canAsk reports whether an S3Queue twin can answer for a table. AzureQueue is the same code on another store.
func (a *Adapter) canAsk(t *stream.Table) bool {
	return a.target.Bucket != "" && (t.Engine.Name() == stream.S3Queue || t.Engine.Name() == stream.AzureQueue)
}

func (a *Adapter) queueTwin(t *stream.Table, settings ddl.Settings) string {
	settings = settings.Without(func(name string) bool { return t.Canonical(name) == "keeper_path" })
	if mode := t.Get("mode"); mode != "" {
		// A mode that is a variable has been left out, and the server wants one.
		if stream.Placeholder.MatchString(mode) {
			mode = "unordered"
		}
		settings = settings.Without(func(name string) bool { return t.Canonical(name) == "mode" }).With("mode", lex.Quote(mode))
	}
	url := lex.Quote(a.target.Bucket + "/twin/*")
	return twin(ddl.Engine{Name: stream.S3Queue, Args: []string{url, "NOSIGN", "'CSV'"}}, settings)
}

// learnAlterable asks which of these settings an ALTER can change, since that decides how a plan changes the table.
func (a *Adapter) learnAlterable(t *stream.Table, settings ddl.Settings) []Trial {
	var trials []Trial
	mode := t.Get("mode")
	for _, setting := range settings {
		name := t.Canonical(setting.Name)
		if setting.SQL == "" || !a.target.Alterable.Unknown(mode, name) {
			continue
		}
		trials = append(trials, Trial{
			Engine: stream.S3Queue,
			Setup:  a.queueTwin(t, nil),
			SQL:    "ALTER TABLE " + Twin.SQL() + " MODIFY SETTING " + ddl.Settings{setting}.String(),
			Learn:  func(accepted bool) { a.target.Alterable.Set(mode, name, accepted) },
		})
	}
	return trials
}

// queueAlterTrials run a MODIFY SETTING or a RESET SETTING on a twin of the table as it is.
func (a *Adapter) queueAlterTrials(t *stream.Table, action lex.Tokens) []Trial {
	settings := inert(settingsOf(action))
	if !a.canAsk(t) || len(settings) == 0 {
		return nil
	}
	trial := Trial{
		Engine: stream.S3Queue, Inferred: t.Engine.Name() != stream.S3Queue,
		Setup: a.queueTwin(t, inert(t.Settings())), SQL: alterTwin(action, settings),
	}
	return append(a.learnAlterable(t, settings), trial)
}
