package console

import (
	"context"
	"errors"

	"chgate/internal/commands/kafka"
	"chgate/internal/model/stream"
)

type produce struct {
	topic      string
	key, value []byte
}

func (produce) check(readWrite bool) error {
	if !readWrite {
		return errors.New("PRODUCE writes to the cluster, and the console is read-only: start it with --read-write")
	}
	return nil
}

type producedRow struct {
	Topic     string `json:"topic"`
	Partition number `json:"partition"`
	Offset    number `json:"offset"`
}

func (r producedRow) cells() []string {
	return []string{show(r.Topic), r.Partition.String(), r.Offset.String()}
}

func (p produce) run(ctx context.Context, client *kafka.Client, out *output) error {
	m, err := client.Produce(ctx, p.topic, p.key, p.value)
	if err == nil {
		list(out, []producedRow{{p.topic, number(m.Partition), number(m.Offset)}}, "TOPIC", "PARTITION", "OFFSET")
	}
	return err
}

type copyOffsets struct {
	from, to          string
	dryRun, overwrite bool
}

func (c copyOffsets) check(readWrite bool) error {
	if !readWrite && !c.dryRun {
		return errors.New("COPY OFFSETS writes to the cluster, and the console is read-only: start it with --read-write, or add DRY-RUN to see what it would do")
	}
	return nil
}

type copyRow struct {
	Topic     string `json:"topic"`
	Partition number `json:"partition"`
	Old       number `json:"old"`
	New       number `json:"new"`
	End       number `json:"end"`
	Action    string `json:"action"`
}

func (r copyRow) cells() []string {
	return []string{show(r.Topic), r.Partition.String(), r.Old.String(), r.New.String(), r.End.String(), r.Action}
}

func (c copyOffsets) run(ctx context.Context, client *kafka.Client, out *output) error {
	plan, err := client.PlanCopy(ctx, c.from, c.to)
	if err != nil {
		return err
	}
	var rows []copyRow
	changes := 0
	for _, s := range plan.Steps {
		action := "none"
		if s.Conflicts() {
			action = "overwrite"
		} else if s.Committed != stream.NoOffset && s.Current == stream.NoOffset {
			action = "copy"
		}
		if action != "none" {
			changes++
		}
		rows = append(rows, copyRow{s.Topic, number(s.Partition), number(s.Committed), number(s.Current), number(s.End), action})
	}
	if len(rows) > 0 {
		list(out, rows, "TOPIC", "PARTITION", "OLD", "NEW", "END", "ACTION")
	}
	if err := plan.Check(c.overwrite); err != nil {
		return err
	}
	switch {
	case changes == 0:
		out.notef("group %q already has the offsets of %q", c.to, c.from)
	case c.dryRun:
		out.notef("dry run: would copy %s from group %q to %q", counted(changes, "offset"), c.from, c.to)
	default:
		if err := client.Copy(ctx, plan, c.overwrite); err != nil {
			return err
		}
		out.notef("copied %s from group %q to %q", counted(changes, "offset"), c.from, c.to)
	}
	return nil
}
