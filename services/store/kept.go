package store

import (
	"context"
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

// Move stores in t samples from from.Next, which must fit its type, and deletes them where they were kept. Each becomes a
// row with the time that timeOf gives. One that is too large to send stays.
func (b *Batch) Move(t *Table, from *Kept, samples []Sample, timeOf func(*Sample) int64) error {
	if err := t.refit(); err != nil {
		return err
	}
	if b.store.noInfile.Load() { // or else any row can be sent, and none need be encoded to find out
		var row []byte
		samples = slices.DeleteFunc(slices.Clone(samples), func(s Sample) bool {
			var err error
			row, err = t.encoder.appendRow(row[:0], &s)
			return err != nil || !b.canInsert(t.target, row)
		})
	}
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
	found := map[[16]byte][]int64{}
	for _, s := range samples {
		found[s.Writer] = append(found[s.Writer], s.Seq)
	}
	for writer, seqs := range found {
		if err := b.closeGaps(t.topic, writer, seqs); err != nil {
			return b.failed("close the gaps of topic "+t.topic, err)
		}
	}
	return nil
}

// Retire drops a raw table that has become empty, and reports whether it did. While a query reads it, the error is ErrBusy.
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
	if _, err = conn.ExecContext(ctx, "LOCK TABLES "+table+" WRITE /*M! NOWAIT */"); err == nil {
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
	return dropped, upkeepFailed("drop the empty table "+k.table, err)
}
