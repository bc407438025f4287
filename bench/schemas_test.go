package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type file struct{ path, text string }

func write(b *testing.B, files []file) string {
	dir := b.TempDir()
	for _, f := range files {
		path := filepath.Join(dir, f.path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			b.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(f.text), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	return dir
}

const broker = "kafka.invalid:9092"

func onBroker(sql, address string) string { return strings.ReplaceAll(sql, broker, address) }

func queue(n int, extra string) string {
	return fmt.Sprintf("CREATE TABLE shop.queue_%d (id UInt64, kind String, at DateTime%s) ENGINE = Kafka SETTINGS kafka_broker_list = '%s', "+
		"kafka_topic_list = 'topic_%[1]d', kafka_group_name = 'ingest', kafka_format = 'JSONEachRow'", n, extra, broker)
}

func table(n int, extra string) string {
	return fmt.Sprintf("CREATE TABLE shop.events_%d (id UInt64, kind String, at DateTime%s) ENGINE = MergeTree ORDER BY id", n, extra)
}

func view(n int, extra string) string {
	return fmt.Sprintf("CREATE MATERIALIZED VIEW shop.events_%d_mv TO shop.events_%[1]d AS SELECT id, kind, at%s FROM shop.queue_%[1]d", n, extra)
}

// declared has about so many tables, three to a pipeline and a file. The head adds a column to some pipelines, end to end.
func declared(tables, changed int) []file {
	var files []file
	for n := range tables / 3 {
		pipeline := func(column, name string) string {
			return strings.Join([]string{queue(n, column), table(n, column), view(n, name)}, ";\n")
		}
		name, head := fmt.Sprintf("pipeline_%d.sql", n), pipeline("", "")
		if n < changed {
			head = pipeline(", country String", ", country")
		}
		files = append(files, file{"base/" + name, pipeline("", "")}, file{"head/" + name, head})
	}
	return files
}

// aggregating is one changed pipeline whose view counts its messages.
func aggregating() []file {
	pipeline := func(column, name string) string {
		return queue(0, column) + fmt.Sprintf(";\nCREATE TABLE shop.totals (kind String, day Date, n UInt64%s) ENGINE = SummingMergeTree ORDER BY (kind, day%s);\n"+
			"CREATE MATERIALIZED VIEW shop.totals_mv TO shop.totals AS SELECT kind, toDate(at) AS day, count() AS n%[2]s FROM shop.queue_0 GROUP BY kind, day%[2]s", column, name)
	}
	return []file{{"base/pipeline.sql", pipeline("", "")}, {"head/pipeline.sql", pipeline(", country String", ", country")}}
}

// history has a pipeline, and then tables that are each created and altered three times.
// If connected, each table is a copy of the pipeline's, so that a change to that one reaches them all.
func history(length int, connected bool) []string {
	statements := []string{"CREATE DATABASE shop", queue(0, ""), table(0, ""), view(0, "")}
	for i := len(statements); i < length; i++ {
		sql := fmt.Sprintf("ALTER TABLE shop.events_%d ADD COLUMN extra_%d String", i/4, i%4)
		switch {
		case i%4 == 0 && connected:
			sql = fmt.Sprintf("CREATE TABLE shop.events_%d AS shop.events_0", i/4)
		case i%4 == 0:
			sql = table(i/4, "")
		}
		statements = append(statements, sql)
	}
	return statements
}

// migrations puts each statement in a file, and adds one more to the head.
func migrations(statements []string) []file {
	var files []file
	for i, sql := range statements {
		name := fmt.Sprintf("%04d_step.up.sql", i+1)
		files = append(files, file{"base/" + name, sql}, file{"head/" + name, sql})
	}
	return append(files, file{fmt.Sprintf("head/%04d_note.up.sql", len(statements)+1), "ALTER TABLE shop.events_0 ADD COLUMN note String"})
}

// repeated is one table, and a new migration that has some SQL so many times, each with its number.
func repeated(sql string, times int) []file {
	var text strings.Builder
	for i := range times {
		fmt.Fprintf(&text, sql, i)
	}
	applied := "CREATE DATABASE shop;\n" + table(0, "")
	return []file{{"base/1_table.up.sql", applied}, {"head/1_table.up.sql", applied}, {"head/2_columns.up.sql", text.String()}}
}
