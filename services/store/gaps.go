package store

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/store/tsv"
)

// The causes of loss that arise in the store.
const (
	causeUndecodable = "undecodable"
	causeTooLarge    = "too_large"
)

const undecodedTable = "sqlbus_undecoded"

var (
	gapsTarget      = target{"sqlbus_gaps", "topic, writer, first_seq, last_seq, count, cause, time"}
	undecodedTarget = target{undecodedTable, "topic, error, _type, _stream, _payload, _time, _time_ns, _rx_ns, _writer, _seq"}
)

// Gap is a run of one writer's samples, First to Last inclusive, that are not in the topic's table.
type Gap struct {
	Topic       string
	Writer      [16]byte
	First, Last int64
	Cause       string
	TimeNs      int64
}

// Loss is how many of a topic's samples are missing for one cause.
type Loss struct {
	Topic, Cause string
	Count        int64
}

// Losses totals the gaps, ordered by topic and cause.
func (s *Store) Losses(ctx context.Context) ([]Loss, error) {
	losses, err := collect(ctx, s.db, func(l *Loss) []any { return []any{&l.Topic, &l.Cause, &l.Count} },
		"SELECT topic, cause, least(sum(count), 9223372036854775807) FROM sqlbus_gaps GROUP BY topic, cause ORDER BY topic, cause")
	return losses, failed("total the gaps", err)
}

// Gap records a gap when the batch commits.
func (b *Batch) Gap(g Gap) error {
	if g.Last < g.First {
		return fmt.Errorf("a gap in topic %q ends at %d, before its start at %d", g.Topic, g.Last, g.First)
	}
	b.gaps = append(b.gaps, g)
	return nil
}

// lose counts one sample, in the same gap as its writer's last if that was lost too.
func (b *Batch) lose(topic string, s *Sample, cause string) {
	b.skip(s)
	if i, found := b.lastGap[s.Writer]; found {
		if g := &b.gaps[i]; g.Topic == topic && g.Cause == cause && g.Last == s.Seq-1 {
			g.Last = s.Seq
			return
		}
	}
	if b.lastGap == nil {
		b.lastGap = map[[16]byte]int{}
	}
	b.lastGap[s.Writer] = len(b.gaps)
	b.gaps = append(b.gaps, Gap{Topic: topic, Writer: s.Writer, First: s.Seq, Last: s.Seq, Cause: cause, TimeNs: s.TimeNs})
}

// SetAside keeps a sample that cannot be decoded, and counts it.
func (b *Batch) SetAside(topic string, from Origin, sample *Sample, reason error) {
	s := new(*sample)
	s.TimeNs = cmp.Or(s.SentNs, s.TimeNs) // a type that does not fit says nothing of the time either
	row := from.appendCells(tsv.Text(tsv.Text(nil, readable(topic)), readable(reason.Error())))
	row = tsv.EndRow(appendIdentity(tsv.Text(row, s.Payload), new(tsv.Clock), s))
	if !b.canSend(undecodedTarget, row) {
		b.lose(topic, s, causeTooLarge)
		return
	}
	b.undecoded = append(b.undecoded, row...)
	b.lose(topic, s, causeUndecodable)
}

// closeGaps takes a writer's samples that were counted as undecodable out of their gaps.
func (b *Batch) closeGaps(topic string, writer [16]byte, found []int64) error {
	if err := b.flush(); err != nil {
		return err
	}
	slices.Sort(found)
	type stored struct {
		id, first, last int64
		time            time.Time
	}
	gaps, err := collect(b.ctx, b.conn, func(g *stored) []any { return []any{&g.id, &g.first, &g.last, utc{&g.time}} },
		"SELECT id, first_seq, last_seq, time FROM sqlbus_gaps WHERE writer = ? AND cause = ? AND first_seq <= ? AND last_seq >= ?",
		hex.EncodeToString(writer[:]), causeUndecodable, found[len(found)-1], found[0])
	var closed []byte
	for _, g := range gaps {
		from, _ := slices.BinarySearch(found, g.first)
		to, _ := slices.BinarySearch(found, g.last+1)
		if from == to {
			continue
		}
		closed = fmt.Appendf(closed, ",%d", g.id)
		for _, next := range append(found[from:to:to], g.last+1) {
			if next > g.first {
				b.gaps = append(b.gaps, Gap{topic, writer, g.first, next - 1, causeUndecodable, g.time.UnixNano()})
			}
			g.first = next + 1
		}
	}
	if closed != nil {
		b.queue(fmt.Sprintf("DELETE FROM sqlbus_gaps WHERE id IN (%s)", closed[1:]))
	}
	return err
}

func (b *Batch) sendLosses() error {
	if err := b.sendAll(undecodedTarget, b.undecoded); err != nil {
		return err
	}
	if err := b.sendAll(rejectedTarget, b.rejected); err != nil {
		return err
	}
	var rows []byte
	var clock tsv.Clock
	for _, g := range b.gaps {
		rows = tsv.Hex(tsv.Text(rows, readable(g.Topic)), g.Writer[:])
		rows = tsv.Int(tsv.Int(tsv.Int(rows, g.First), g.Last), g.Last-g.First+1)
		rows = tsv.EndRow(clock.Time(tsv.Text(rows, g.Cause), g.TimeNs))
	}
	return b.sendAll(gapsTarget, rows)
}
