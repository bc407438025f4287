package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"chgate/internal/commands/kafka"
)

const maxChoices = 50

// completer finishes keywords, topics and groups. It asks for names when Tab first needs them.
type completer struct {
	cluster        *kafka.Cluster
	topics, groups []string
}

func (c *completer) forget() { c.topics, c.groups = nil, nil }

// complete extends the text before the cursor. When it cannot, it lists the choices.
func (c *completer) complete(ctx context.Context, head string) (extended, choices string) {
	start := strings.LastIndexByte(head, ' ') + 1
	before, err := split(head[:start])
	if err != nil {
		return head, ""
	}
	typed := head[start:]
	keywords, names := c.expected(ctx, before)
	var matches []string
	for _, keyword := range keywords {
		if strings.HasPrefix(keyword, strings.ToUpper(typed)) {
			// Following the user's case lets a keyword share its first letters with a name.
			if typed != strings.ToUpper(typed) {
				keyword = strings.ToLower(keyword)
			}
			matches = append(matches, keyword)
		}
	}
	for _, name := range names {
		if quoted := Quote(name); strings.HasPrefix(name, typed) || strings.HasPrefix(quoted, typed) {
			matches = append(matches, quoted)
		}
	}
	switch len(matches) {
	case 0:
		return head, ""
	case 1:
		return head[:start] + matches[0] + " ", ""
	}
	common := matches[0]
	for _, match := range matches {
		for !strings.HasPrefix(match, common) || !utf8.ValidString(common) {
			common = common[:len(common)-1]
		}
	}
	if len(common) > len(typed) && !strings.Contains(common, " ") {
		return head[:start] + common, ""
	}
	if extra := len(matches) - maxChoices; extra > 0 {
		matches = append(matches[:maxChoices], fmt.Sprintf("and %d more", extra))
	}
	return head, strings.Join(matches, "  ")
}

// expected returns what may follow some words.
func (c *completer) expected(ctx context.Context, before []word) (keywords, names []string) {
	said := make([]string, len(before))
	for i, w := range before {
		said[i] = cmp.Or(w.keyword(), "''")
	}
	switch strings.Join(said, " ") {
	case "":
		for _, v := range verbs {
			keywords = append(keywords, v.name)
		}
		return keywords, nil
	case "LIST":
		return []string{"TOPICS", "GROUPS"}, nil
	case "LIST TOPICS", "TREE":
		return []string{"ALL"}, nil
	case "COPY":
		return []string{"OFFSETS"}, nil
	case "DESCRIBE":
		return []string{"GROUP"}, c.names(ctx, &c.topics, (*kafka.Client).TopicNames)
	case "DESCRIBE TOPIC", "CONSUME", "PRODUCE":
		return nil, c.names(ctx, &c.topics, (*kafka.Client).TopicNames)
	case "DESCRIBE GROUP", "COPY OFFSETS":
		return nil, c.names(ctx, &c.groups, (*kafka.Client).GroupNames)
	}
	switch last := said[len(said)-1]; {
	case said[0] == "COPY" && len(said) == 3:
		return nil, c.names(ctx, &c.groups, (*kafka.Client).GroupNames)
	case said[0] == "COPY":
		keywords = []string{"DRY-RUN", "OVERWRITE"}
	case said[0] != "CONSUME" || slices.Contains([]string{"OFFSET", "SINCE", "PARTITION", "INTO"}, last):
	case said[len(said)-2] == "INTO":
		keywords = []string{"OVERWRITE"}
	default:
		keywords = []string{"FROM-BEGINNING", "OFFSET", "SINCE", "PARTITION", "FOLLOW", "EXPAND", "INTO"}
	}
	return slices.DeleteFunc(keywords, func(k string) bool { return slices.Contains(said, k) }), nil
}

// names offers nothing when the cluster does not answer: running the command will say why.
func (c *completer) names(ctx context.Context, cache *[]string, read func(*kafka.Client, context.Context) ([]string, error)) []string {
	if *cache == nil {
		*cache = []string{}
		if client, err := c.cluster.Connect(ctx); err == nil {
			defer client.Close()
			names, _ := read(client, ctx)
			*cache = append(*cache, names...)
		}
	}
	return *cache
}
