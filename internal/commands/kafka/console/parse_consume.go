package console

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"chgate/internal/commands/kafka"
)

const defaultCount = 10

func parseConsume(a *arguments) command {
	c := consume{Selection: kafka.Selection{Topic: a.topic()}}
	given := make(map[string]bool)
	once := func(what string) {
		if given[what] {
			a.failf("%s is given twice", what)
		}
		given[what] = true
	}
	for a.more() {
		from := a.accept("FROM")
		w := a.next("the start")
		switch keyword := strings.TrimPrefix(w.keyword(), "FROM-"); keyword {
		case "BEGINNING":
			once("the start")
			c.Start = kafka.Beginning
		case "OFFSET":
			once("the start")
			c.Start, c.Offset = kafka.AtOffset, a.number("the offset", 64)
		case "SINCE", "TIME":
			once("the start")
			c.Start, c.Time = kafka.AtTime, a.time()
		case "PARTITION":
			once(keyword)
			c.Partition = new(int32(a.number("the partition", 32)))
		case "FOLLOW":
			c.follow = true
		case "EXPAND":
			c.expand = true
		case "INTO":
			once(keyword)
			c.file, c.overwrite = a.name("the file"), a.accept("OVERWRITE")
		default:
			// In FROM 100 the number is meant as an offset, and must not pass for N.
			if from || strings.Trim(w.text, "-0123456789") != "" {
				a.failf("unexpected %.40q", w.text)
			}
			once("N")
			n, err := strconv.Atoi(w.text)
			if c.Count = n; err != nil || n < 0 || n > kafka.MaxMessages {
				a.failf("N must be from 1 to %d", kafka.MaxMessages)
			}
		}
	}
	followsLatest := c.follow && c.Start == kafka.Latest
	followsFromStart := c.follow && !followsLatest // with no N, that has no end
	switch {
	case given["N"] && c.Count == 0 && !followsLatest:
		a.failf("N must be from 1 to %d; 0 is for FOLLOW without a start", kafka.MaxMessages)
	case !given["N"] && !followsFromStart:
		c.Count, c.countImplied = defaultCount, true
	}
	switch ext := extension(c.file); {
	case c.file != "" && (c.follow || c.expand):
		a.failf("INTO writes values as they are, once: it takes neither FOLLOW nor EXPAND")
	case slices.Contains(wholeMessageExtensions, ext):
		a.failf("samples: reads a %s file as one whole message; name the file *%s", ext, base64Extension)
	}
	return c
}

func (a *arguments) number(what string, bits int) int64 {
	text := a.next(what).text
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil || n < 0 {
		a.failf("%s must be a number from 0 up, not %.40q", what, text)
	}
	return n
}

func (a *arguments) time() time.Time {
	text := a.next("the time").text
	stamp := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, stamp); err == nil {
			return t
		}
	}
	age := strings.ToLower(text)
	if days, err := strconv.ParseUint(strings.TrimSuffix(age, "d"), 10, 16); err == nil && strings.HasSuffix(age, "d") {
		return time.Now().UTC().AddDate(0, 0, -int(days))
	}
	d, err := time.ParseDuration(age)
	if err != nil || d <= 0 {
		a.failf("%.40q is not a time: write 2026-03-01, 2026-03-01T10:00:00Z, or an age such as 15m or 2d", text)
	}
	return time.Now().Add(-d)
}
