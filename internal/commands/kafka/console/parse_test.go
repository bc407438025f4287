package console

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"chgate/internal/commands/kafka"
)

var accepted = map[string]command{
	"list topics":             listTopics{},
	"  List\tTopics ALL ; \r": listTopics{all: true},
	"LIST GROUPS;":            listGroups{},
	"tree all":                tree{all: true},
	"quit":                    exit{},
	"DESCRIBE Events":         describeTopic{"Events"},
	"DESCRIBE 'group'":        describeTopic{"group"},
	"describe topic group":    describeTopic{"group"},
	"describe group 'a b';":   describeGroup{"a b"},

	"CONSUME e":                       consume{Selection: kafka.Selection{Topic: "e", Count: 10}, countImplied: true},
	"CONSUME 5 5 from-beginning;":     consume{Selection: kafka.Selection{Topic: "5", Count: 5, Start: kafka.Beginning}},
	"CONSUME e FROM BEGINNING follow": consume{Selection: kafka.Selection{Topic: "e", Start: kafka.Beginning}, follow: true},
	"CONSUME e 0 FOLLOW EXPAND":       consume{Selection: kafka.Selection{Topic: "e"}, follow: true, expand: true},
	"CONSUME e from partition 2 offset 70 10000": consume{Selection: kafka.Selection{
		Topic: "e", Count: 10000, Partition: new(int32(2)), Start: kafka.AtOffset, Offset: 70,
	}},
	"CONSUME e 1 SINCE '2026-03-01 10:00'": consume{Selection: kafka.Selection{
		Topic: "e", Count: 1, Start: kafka.AtTime, Time: time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC),
	}},
	"CONSUME e 1 INTO 'a b.b64' overwrite": consume{Selection: kafka.Selection{Topic: "e", Count: 1}, file: "a b.b64", overwrite: true},

	"PRODUCE e v;":                 produce{"e", nil, []byte("v")},
	"PRODUCE e k 'it''s; \\n'":     produce{"e", []byte("k"), []byte(`it's; \n`)},
	`PRODUCE e "\x00\xff" "é\n\""`: produce{"e", []byte{0, 0xff}, []byte("é\n\"")},
	`PRODUCE e {"a": "b; c"};`:     produce{"e", nil, []byte(`{"a": "b; c"}`)},
	"PRODUCE e k null":             produce{"e", []byte("k"), nil},
	"PRODUCE e '' 'NULL'":          produce{"e", []byte{}, []byte("NULL")},

	"copy offsets a b":                       copyOffsets{from: "a", to: "b"},
	"COPY OFFSETS a 'b c' overwrite dry-run": copyOffsets{from: "a", to: "b c", dryRun: true, overwrite: true},
}

var refused = map[string]string{
	" ;":                                "empty",
	"DROP TOPIC e":                      `unknown command "DROP"`,
	"COSNUME e":                         "did you mean CONSUME?",
	"LIST":                              "TOPICS or GROUPS",
	"LIST GROUPS ALL":                   `unexpected "ALL"`,
	"LIST TOPICS; TREE":                 "one command at a time",
	"DESCRIBE":                          "the topic is missing",
	"DESCRIBE GROUP":                    "the group is missing",
	"DESCRIBE GROUP ''":                 "the group is empty",
	"DESCRIBE a,b":                      "not a topic's name",
	"CONSUME e 0":                       "from 1 to 10000",
	"CONSUME e -1":                      "from 1 to 10000",
	"CONSUME e 10001":                   "from 1 to 10000",
	"CONSUME e 99999999999999999999":    "from 1 to 10000",
	"CONSUME e 1 2":                     "N is given twice",
	"CONSUME e FROM 100":                `unexpected "100"`,
	"CONSUME e from-the-start":          `unexpected "from-the-start"`,
	"CONSUME e from-beginning OFFSET 1": "the start is given twice",
	"CONSUME e OFFSET -2":               "from 0 up",
	"CONSUME e PARTITION 4294967296":    "from 0 up",
	"CONSUME e SINCE yesterday":         "not a time",
	"CONSUME e SINCE 15":                "not a time",
	"CONSUME e FOLLOW INTO f":           "neither FOLLOW nor EXPAND",
	"CONSUME e INTO f.PB":               "name the file *.b64",
	"PRODUCE e":                         "the value is missing",
	"PRODUCE e one two three":           "quote a value",
	"PRODUCE e 'open":                   "not closed",
	`PRODUCE e "open\"`:                 "not closed",
	`PRODUCE e "C:\dir"`:                "unknown escape",
	"PRODUCE e 'it's'":                  "a space must follow",
	"PRODUCE e {a: 1}":                  "must be JSON",
	"COPY a b":                          "COPY takes OFFSETS",
	"COPY OFFSETS a":                    "the new group is missing",
	"COPY OFFSETS a DRY-RUN":            "the new group is missing",
	"COPY OFFSETS a a":                  "the same",
	"COPY OFFSETS a b dryrun":           `unexpected "dryrun"`,
}

func TestParse(t *testing.T) {
	for line, want := range accepted {
		if got, err := parse(line); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v, %v; want %#v", line, got, err, want)
		}
	}
	for line, want := range refused {
		if _, err := parse(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want one with %q", line, err, want)
		}
	}
}

func TestAges(t *testing.T) {
	for text, want := range map[string]time.Duration{"15m": 15 * time.Minute, "1h30m": 90 * time.Minute, "2D": 48 * time.Hour} {
		earliest := time.Now().Add(-want)
		cmd, err := parse("CONSUME e SINCE " + text)
		must(t, err)
		if got := cmd.(consume).Time; got.Before(earliest) || got.After(time.Now().Add(-want)) {
			t.Errorf("SINCE %s is %s", text, got)
		}
	}
}

func TestHelpStatesTheLimits(t *testing.T) {
	contains(t, Help, fmt.Sprintf("%d, and at most %d", defaultCount, kafka.MaxMessages))
}

func TestJoinKeepsTheShellsWords(t *testing.T) {
	got, err := parse(Join([]string{"produce", "e", "it's two words;"}))
	if want := (produce{"e", nil, []byte("it's two words;")}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func FuzzParse(f *testing.F) {
	for line := range accepted {
		f.Add(line)
	}
	for line := range refused {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		cmd, err := Console{}.prepare(line)
		if err != nil && !visible(err.Error()) {
			t.Errorf("the error is not safe to print: %q", err)
		}
		switch cmd := cmd.(type) {
		case produce:
			t.Error("a read-only console took PRODUCE")
		case copyOffsets:
			if !cmd.dryRun {
				t.Error("a read-only console took COPY OFFSETS")
			}
		case consume:
			if cmd.Count < 0 || cmd.Count > kafka.MaxMessages || cmd.Count == 0 && !cmd.follow {
				t.Errorf("N is %d", cmd.Count)
			}
		}
		if _, again := parse(line + " ;"); err == nil && again != nil {
			t.Errorf("a final semicolon broke it: %v", again)
		}

		// Any bytes survive quoting, and so does what a table shows in quotes.
		forms := []string{Quote(line)}
		if shown := show(line); shown != line {
			forms = append(forms, shown)
		}
		for _, form := range forms {
			words, err := split(form)
			if err != nil || len(words) != 1 || words[0].text != line || !visible(form) {
				t.Errorf("%s reads back as %+v, %v", form, words, err)
			}
		}
	})
}
