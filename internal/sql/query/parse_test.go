package query

import (
	"errors"
	"os"
	"strings"
	"testing"
)

// versions name the files of testdata, each of which is what that server says about:
//
//	WITH c AS (SELECT id, v, x.k AS k FROM db.queue ARRAY JOIN n AS x)
//	SELECT toUUID(JSONExtractString(v, 'a', 2)) AS `a, b`, countIf(k LIKE 'x%') AS n FROM c LEFT JOIN db.users USING id
//	WHERE (id, v) IN ((1, 'a: b'), (2, NULL)) AND arrayExists(y -> y > id, [-1.5]) AND id NOT IN (SELECT id FROM db.users) AND true
//	GROUP BY 1 ORDER BY n LIMIT 3
var versions = []string{"24.8", "26.3"}

func dump(t testing.TB, version string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + version + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestVersionsGiveOneTree(t *testing.T) {
	const want = `toUUID(JSONExtractString(v, 'a', 2))
countIf(like(getSubcolumn(arrayJoin(nested(array('k', 'w'), ` + "`n.k`, `n.w`" + `)), 'k'), 'x%'))
in(tuple(id, v), tuple(tuple(1, 'a: b'), tuple(2, NULL)))
arrayExists((y) -> greater(y, id), array(-1.5))
notIn(id, (db.users: id))
1
equals(id, id)
3`
	for _, version := range versions {
		q, err := Parse(dump(t, version), nil)
		if err != nil {
			t.Fatalf("%s: %v", version, err)
		}
		exprs := append([]*Expr{q.Outputs[0].Expr, q.Outputs[1].Expr}, q.Filter...)
		if got := strings.Join(Strings(append(append(exprs, q.From[1].On...), q.Limit...)), "\n"); got != want {
			t.Errorf("%s:\n%s", version, got)
		}
		if q.Outputs[0].Name != "a, b" || q.From[1].Join != "LEFT" || q.From[0].Query.From[0].Table.String() != "db.queue" || len(q.GroupBy) != 1 {
			t.Errorf("%s: %+v", version, q)
		}
	}
}

func TestWhatIsNewIsUnread(t *testing.T) {
	for old, next := range map[string]string{"  WHERE\n": "  SKIP WHERE\n", "LAMBDA id": "CLOSURE id", "TABLE id": "STREAM id", "source_id": "owner"} {
		_, err := Parse(strings.ReplaceAll(dump(t, "26.3"), old, next), nil)
		if _, unread := errors.AsType[*Unread](err); !unread {
			t.Errorf("with %q: got %v", next, err)
		}
	}
	if _, err := Parse(strings.ReplaceAll(dump(t, "26.3"), ", function_type", ", cost: 3, function_type"), nil); err != nil {
		t.Errorf("a new attribute gives %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, version := range versions {
		f.Add(dump(f, version))
	}
	f.Fuzz(func(t *testing.T, text string) {
		q, err := Parse(text, nil)
		if err != nil {
			return
		}
		for _, s := range q.Selects() {
			for _, e := range Inputs(s.Exprs()...) {
				if hasSource := e.Kind == Column || e.Kind == Rows; e.Type == nil || hasSource != (e.Source != nil) || len(s.From) == 0 {
					t.Fatalf("incomplete: %+v", e)
				}
			}
		}
	})
}
