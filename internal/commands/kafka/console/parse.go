package console

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/agnivade/levenshtein"

	"chgate/internal/commands/kafka"
)

// command is a line that parsed.
type command interface {
	run(ctx context.Context, client *kafka.Client, out *output) error
}

// checked is a command with a reason of its own to be refused before it connects.
type checked interface {
	check(readWrite bool) error
}

// verb is the first word of a command.
type verb struct {
	name  string
	usage string
	parse func(*arguments) command
}

var verbs = []verb{
	{"LIST", "LIST TOPICS [ALL] | LIST GROUPS", parseList},
	{"TREE", "TREE [ALL]", func(a *arguments) command { return tree{all: a.accept("ALL")} }},
	{"DESCRIBE", "DESCRIBE topic | DESCRIBE GROUP name", parseDescribe},
	{"CONSUME", "CONSUME topic [N] [FROM-BEGINNING | OFFSET n | SINCE time] [PARTITION n] [FOLLOW] [EXPAND] [INTO file [OVERWRITE]]", parseConsume},
	{"PRODUCE", "PRODUCE topic [key] value", parseProduce},
	{"COPY", "COPY OFFSETS old-group new-group [DRY-RUN] [OVERWRITE]", parseCopy},
	{"HELP", "HELP", func(*arguments) command { return help{} }},
	{"EXIT", "EXIT", func(*arguments) command { return exit{} }},
}

// local is a command that needs no broker.
type local struct{}

func (local) run(context.Context, *kafka.Client, *output) error { return nil }

type (
	help struct{ local }
	exit struct{ local }
)

// Help lists the commands.
const Help = `  LIST TOPICS [ALL]          topics; ALL includes the internal ones
  LIST GROUPS                groups, with state and lag
  TREE [ALL]                 brokers, topics with their partitions, and groups
  DESCRIBE topic             partitions, replicas, offsets and retention
  DESCRIBE GROUP name        members, committed offsets and lag
  CONSUME topic [N]          the latest N messages: 10, and at most 10000
      FROM-BEGINNING | OFFSET n | SINCE time    the first N from there instead
      PARTITION n            one partition only
      FOLLOW                 wait for new messages, until Ctrl-C
      EXPAND                 show JSON values indented
      INTO file [OVERWRITE]  write the values for samples: (*.b64 if binary)
  PRODUCE topic [key] value  write a message; needs --read-write
  COPY OFFSETS old new       give a renamed group its position; needs --read-write
      DRY-RUN                only show what it would do; works read-only
      OVERWRITE              replace offsets that the new group has
  HELP, EXIT
`

func parse(line string) (command, error) {
	words, err := split(line)
	if err != nil {
		return nil, err
	}
	if len(words) == 0 {
		return nil, errors.New("the command is empty; HELP lists the commands")
	}
	name := words[0].keyword()
	if name == "QUIT" {
		name = "EXIT"
	}
	hint := "HELP lists the commands"
	for _, v := range verbs {
		if v.name == name {
			a := &arguments{words: words[1:]}
			cmd := v.parse(a)
			if a.more() {
				a.failf("unexpected %.40q", a.words[0].text)
			}
			if a.err != nil {
				return nil, fmt.Errorf("%w; usage: %s", a.err, v.usage)
			}
			return cmd, nil
		}
		if len(name) < 16 && levenshtein.ComputeDistance(v.name, name) <= len(v.name)/3 {
			hint = "did you mean " + v.name + "?"
		}
	}
	return nil, fmt.Errorf("unknown command %.40q; %s", words[0].text, hint)
}

// arguments hands out the words after the verb, and keeps the first fault.
type arguments struct {
	words []word
	err   error
}

func (a *arguments) more() bool { return a.err == nil && len(a.words) > 0 }

func (a *arguments) failf(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}

func (a *arguments) accept(keyword string) bool {
	if !a.more() || a.words[0].keyword() != keyword {
		return false
	}
	a.words = a.words[1:]
	return true
}

func (a *arguments) next(what string) word {
	if !a.more() {
		a.failf("%s is missing", what)
		return word{}
	}
	w := a.words[0]
	a.words = a.words[1:]
	return w
}

func (a *arguments) name(what string) string {
	text := a.next(what).text
	if text == "" {
		a.failf("%s is empty", what)
	}
	return text
}

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

func (a *arguments) topic() string {
	name := a.name("the topic")
	if !topicName.MatchString(name) || name == "." || name == ".." {
		a.failf("%.40q is not a topic's name, which has up to 249 of a-z, A-Z, 0-9, dot, underscore and hyphen", name)
	}
	return name
}

func parseList(a *arguments) command {
	switch {
	case a.accept("TOPICS"):
		return listTopics{all: a.accept("ALL")}
	case !a.accept("GROUPS"):
		a.failf("LIST takes TOPICS or GROUPS")
	}
	return listGroups{}
}

func parseDescribe(a *arguments) command {
	if a.accept("GROUP") {
		return describeGroup{name: a.name("the group")}
	}
	a.accept("TOPIC")
	return describeTopic{name: a.topic()}
}

func parseProduce(a *arguments) command {
	data := func() []byte {
		if w := a.next("the value"); w.keyword() != "NULL" {
			return append([]byte{}, w.text...)
		}
		return nil
	}
	p := produce{topic: a.topic(), value: data()}
	if a.more() {
		p.key, p.value = p.value, data()
	}
	if a.more() {
		a.failf("too many words: quote a value that holds spaces")
	}
	return p
}

func parseCopy(a *arguments) command {
	if !a.accept("OFFSETS") {
		a.failf("COPY takes OFFSETS")
	}
	// A forgotten name must not turn a dry run into a copy to the group "DRY-RUN".
	group := func(what string) string {
		if a.accept("DRY-RUN") || a.accept("OVERWRITE") {
			a.failf("%s is missing", what)
		}
		return a.name(what)
	}
	c := copyOffsets{from: group("the old group"), to: group("the new group")}
	if c.from == c.to {
		a.failf("the old and the new group are the same")
	}
	for {
		switch {
		case a.accept("DRY-RUN"):
			c.dryRun = true
		case a.accept("OVERWRITE"):
			c.overwrite = true
		default:
			return c
		}
	}
}
