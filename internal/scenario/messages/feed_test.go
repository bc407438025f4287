package messages

import (
	"bytes"
	"testing"

	"chgate/internal/model/schema"
	"chgate/internal/model/scope"
	"chgate/internal/sql/ddl"
)

func table(sql string) *schema.Object { return &schema.Object{Object: *ddl.Parse(sql, "shop").Object} }

func TestClientsOfTheHeadSendTheBasesRowsUnderItsNames(t *testing.T) {
	before := table("CREATE TABLE events (id UInt64, kind String) ENGINE = Null")
	after := table("CREATE TABLE events (id UInt64, class String) ENGINE = Null")
	after.RenamedColumns = []schema.ColumnRename{{From: "kind", To: "class"}}
	feed := Feed{InBase: []*schema.Object{before}, InHead: []*schema.Object{after}}
	rows := [][]byte{[]byte(`{"id":1,"kind":"a"}`), []byte("no JSON")}

	for from, want := range map[Side]string{Base: `{"id":1,"kind":"a"} no JSON`, Head: `{"class":"a","id":1} no JSON`} {
		if got := bytes.Join(feed.Batch(from, rows, OneBlock).Messages, []byte(" ")); string(got) != want {
			t.Errorf("side %d sends %s, want %s", from, got, want)
		}
	}
}

func TestASetDoesNotChangeAsMoreIsBuilt(t *testing.T) {
	feed := &draft{Feed: Feed{Full: [][]byte{[]byte("rare")}}}
	b := &Builder{feeds: []*draft{feed, {}}, set: Set{Revised: map[scope.Pipeline]bool{}}}
	set := b.snapshot()
	feed.Full[0], b.set.Revised[feed.Pipeline] = []byte("ordinary"), true

	if len(set.Feeds) != 1 || string(set.Feeds[0].Full[0]) != "rare" || len(set.Revised) > 0 {
		t.Errorf("got %+v", set)
	}
}

func TestMessagesShareABlockOnlyIfAllDifferInASeparator(t *testing.T) {
	feed := Feed{Views: Views{Aggregate: true}, separators: []string{"tenant", "id"}}
	for messages, want := range map[string]bool{
		`{"tenant":"a","id":1} {"tenant":"b","id":1}`:                       false,
		`{"tenant":"a","id":1} {"tenant":"a","id":2}`:                       false,
		`{"tenant":"a","id":1} {"tenant":"a","id":2} {"tenant":"b","id":2}`: true,
		`{"id":0} {"id":null}`:                                              true,
		`{"id":0} {}`:                                                       true,
		`{"id":0} 1,a`:                                                      true,
	} {
		if got := feed.mixes(bytes.Fields([]byte(messages))); got != want {
			t.Errorf("%s: got %t", messages, got)
		}
	}
	if feed.Sampled = true; !feed.mixes(bytes.Fields([]byte(`{"id":1} {"id":"1"}`))) {
		t.Error("samples share a block")
	}
}
