package store

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
	"github.com/sqlbusrt/sqlbusrt/services/store/tsv"
)

// One reading of kept samples stops at the first of these.
const (
	keptRows  = 4096
	keptBytes = 4 << 20
)

// Origin says whose samples a Table gets. It is stored with those that are not decoded, so that they can be later.
type Origin struct{ Stream, TypeName string }

func (o Origin) appendCells(dst []byte) []byte {
	return tsv.Text(tsv.Text(dst, readable(o.TypeName)), o.Stream)
}

// Kept goes through a stream's undecoded samples in one table: a raw one, or sqlbus_undecoded.
type Kept struct {
	store        *Store
	topic, table string
	stream       string
	last         *Sample // that was read
	limit        int
}

// Kept returns the places that may hold undecoded samples of a topic's stream.
func (s *Store) Kept(ctx context.Context, topic, stream string) (places []*Kept, err error) {
	tables, err := s.tablesOf(ctx, topic, true)
	for _, table := range append(tables, undecodedTable) {
		places = append(places, &Kept{store: s, topic: topic, table: table, stream: stream, limit: 16})
	}
	return places, failed("list the raw tables", err)
}

// Next returns the samples after the last that were read, and none at the end.
func (k *Kept) Next(ctx context.Context) ([]Sample, error) {
	after := "TRUE"
	if s := k.last; s != nil {
		after = fmt.Sprintf("_time >= %s AND (_time, _writer, _seq) > %s", sqlTime(time.Unix(0, s.TimeNs)), primaryKey(s))
	}
	samples, err := k.read(ctx, after)
	if hasCode(err, codeTableMissing) || err == nil && len(samples) == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, failed("read table "+k.table, err)
	}
	last := samples[len(samples)-1]
	k.last, k.limit = &last, min(2*len(samples), keptRows)
	return samples, nil
}

func (k *Kept) read(ctx context.Context, condition string) (samples []Sample, err error) {
	rows, err := k.store.db.QueryContext(ctx, "SELECT _time_ns, _rx_ns, unhex(_writer), _seq, _payload FROM "+schema.Quote(k.table)+
		" WHERE _stream = ? AND "+condition+" ORDER BY _time, _writer, _seq LIMIT ?", k.stream, k.limit)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for size := 0; size < keptBytes && rows.Next(); {
		var s Sample
		var writer []byte
		if err := rows.Scan(&s.TimeNs, &s.RxNs, &writer, &s.Seq, &s.Payload); err != nil {
			return nil, err
		}
		copy(s.Writer[:], writer)
		samples, size = append(samples, s), size+len(s.Payload)
	}
	return samples, rows.Err()
}

func primaryKey(s *Sample) string {
	return fmt.Sprintf("(%s,'%x',%d)", sqlTime(time.Unix(0, s.TimeNs)), s.Writer, s.Seq)
}

// Move stores in t some of the samples that from.Next gave, and deletes them where they were kept. Each becomes a
// row with the time that timeOf gives. One that t cannot take stays.
func (b *Batch) Move(t *Table, from *Kept, samples []Sample, timeOf func(*Sample) int64) error {
	if err := t.refit(); err != nil {
		return err
	}
	var row []byte
	samples = slices.DeleteFunc(slices.Clone(samples), func(s Sample) bool {
		var err error
		row, err = t.encoder.appendRow(row[:0], &s)
		return err != nil || !b.canSend(t.target, row)
	})
	if len(samples) == 0 {
		return nil
	}
	err := b.Load(t, func(yield func(*Sample) bool) {
		for _, s := range samples {
			if s.TimeNs = timeOf(&s); !yield(&s) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	keys := make([]string, len(samples))
	for i := range samples {
		keys[i] = primaryKey(&samples[i])
	}
	within := span{time.Unix(0, samples[0].TimeNs), time.Unix(0, samples[len(samples)-1].TimeNs).Add(time.Microsecond)}
	b.queue(fmt.Sprintf("DELETE FROM %s WHERE _stream = %s AND %s AND (_time, _writer, _seq) IN (%s)",
		schema.Quote(from.table), literal(from.stream), within.condition(), strings.Join(keys, ",")))
	if from.table != undecodedTable {
		return nil
	}
	return b.failed("close the gaps of topic "+t.topic, b.closeGaps(t.topic, samples))
}

// closeGaps takes samples that were counted as undecodable out of their gaps.
func (b *Batch) closeGaps(topic string, found []Sample) error {
	if err := b.flush(); err != nil {
		return err
	}
	slices.SortFunc(found, func(a, b Sample) int { return cmp.Compare(a.Seq, b.Seq) })
	type stored struct {
		Gap
		id     int64
		writer string
		time   time.Time
	}
	gaps, err := collect(b.ctx, b.conn, func(g *stored) []any { return []any{&g.id, &g.writer, &g.First, &g.Last, utc{&g.time}} },
		"SELECT id, writer, first_seq, last_seq, time FROM sqlbus_gaps WHERE topic = ? AND cause = ? AND last_seq >= ? AND first_seq <= ?",
		readable(topic), causeUndecodable, found[0].Seq, found[len(found)-1].Seq)
	for _, g := range gaps {
		_, _ = hex.Decode(g.Writer[:], []byte(g.writer)) // we wrote it
		rest := Gap{Topic: topic, Writer: g.Writer, First: g.First, Last: g.Last, Cause: causeUndecodable, TimeNs: g.time.UnixNano()}
		from, _ := slices.BinarySearchFunc(found, g.First, func(s Sample, seq int64) int { return cmp.Compare(s.Seq, seq) })
		for ; from < len(found) && found[from].Seq <= g.Last; from++ {
			if s := &found[from]; s.Writer == g.Writer {
				if before := rest; s.Seq > rest.First {
					before.Last = s.Seq - 1
					b.gaps = append(b.gaps, before)
				}
				rest.First = s.Seq + 1
			}
		}
		if rest.First == g.First {
			continue
		}
		if b.queue(fmt.Sprint("DELETE FROM sqlbus_gaps WHERE id = ", g.id)); rest.First <= rest.Last {
			b.gaps = append(b.gaps, rest)
		}
	}
	return err
}

// Retire drops a raw table that has become empty, and reports whether it did.
func (k *Kept) Retire(ctx context.Context) (dropped bool, err error) {
	if k.table == undecodedTable {
		return false, nil
	}
	conn, err := k.store.db.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	table := schema.Quote(k.table)
	// The lock keeps another recorder's rows from coming in between.
	if _, err = conn.ExecContext(ctx, "LOCK TABLES "+table+" WRITE"); err == nil {
		if err = conn.QueryRowContext(ctx, "SELECT NOT EXISTS (SELECT 1 FROM "+table+")").Scan(&dropped); dropped {
			_, err = conn.ExecContext(ctx, "DROP TABLE "+table)
		}
		_, unlocking := conn.ExecContext(context.WithoutCancel(ctx), "UNLOCK TABLES")
		err = errors.Join(err, unlocking)
	}
	if dropped && err == nil || hasCode(err, codeTableMissing) {
		_, err = conn.ExecContext(ctx, "DELETE FROM sqlbus_topics WHERE table_name = ?", k.table)
		dropped = true
	}
	return dropped, failed("drop the empty table "+k.table, err)
}
