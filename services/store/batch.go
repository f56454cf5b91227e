package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
)

// chunkSize is how much is encoded before the server gets to work on it.
const chunkSize = 32 << 10

var (
	// ErrMoved means that a batch did not start at the stored position, so that nothing of it was kept.
	ErrMoved = errors.New("the stored position has moved")
	// ErrRefused means that a table did not take some row as it is, so that nothing of the batch was kept.
	// A batch with Sift set finds out which.
	ErrRefused = errors.New("a row was refused")
)

// Position is how far a consumer has got in a shard of the journal.
type Position struct {
	Consumer, Shard string
	Offset          int64
}

// Batch is a transaction that stores samples and gaps, and moves a position with them. After any error,
// roll it back; after any but ErrRefused, also read the position again and get the Tables afresh.
type Batch struct {
	// Sift makes Load put the rows that a trigger or constraint refuses into sqlbus_rejected, and pass over
	// those that are in the table already. Each such row costs a statement, so keep the batch short.
	Sift bool

	*transaction
	from      Position
	gaps      []Gap
	lastGap   map[[16]byte]int // in gaps, by writer
	undecoded []byte           // rows for sqlbus_undecoded
	rejected  []byte           // rows for sqlbus_rejected
	skipped   map[identity]bool
}

// Position returns the offset that the consumer last committed for the shard, or 0.
func (s *Store) Position(ctx context.Context, consumer, shard string) (offset int64, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT coalesce(max(position), 0) FROM sqlbus_positions WHERE consumer = ? AND shard = ?",
		consumer, shard).Scan(&offset)
	return offset, failed("read the position", err)
}

// Begin starts a batch that continues from a position. Its methods fail once ctx has ended.
func (s *Store) Begin(ctx context.Context, from Position) (*Batch, error) {
	tx, err := s.begin(ctx)
	if err != nil {
		return nil, failed("begin a batch", err)
	}
	return &Batch{transaction: tx, from: from}, nil
}

// Load stores samples in t. It uses each only during its yield. One that cannot be decoded is set aside
// and counted as a gap. A few rows wait for Commit, which then has their error.
func (b *Batch) Load(t *Table, samples iter.Seq[*Sample]) error {
	samples, done := b.watch(t, samples)
	err := t.refit()
	if err == nil && b.Sift {
		err = b.sift(t, samples)
	} else if err == nil {
		err = b.send(t.target, b.encode(t, samples))
	}
	if err == nil {
		done()
	}
	return b.failed("load table "+t.Name, err)
}

// failed marks an error that sifting might get past.
func (b *Batch) failed(doing string, err error) error {
	if !b.Sift && isRefusal(err) {
		return fmt.Errorf("%s: %w: %w", doing, ErrRefused, translate(err))
	}
	return failed(doing, err)
}

// appendRow appends the row of a sample, or counts the sample as lost.
func (b *Batch) appendRow(dst []byte, t *Table, sample *Sample) []byte {
	start := len(dst)
	if t.layout == nil {
		dst = t.Origin.appendCells(dst)
	}
	dst, err := t.encoder.appendRow(dst, sample)
	if err != nil {
		b.SetAside(t.topic, t.Origin, sample, err)
	} else if !b.canSend(t.target, dst[start:]) {
		b.lose(t.topic, sample, causeTooLarge)
		return dst[:start]
	}
	return dst
}

func (b *Batch) encode(t *Table, samples iter.Seq[*Sample]) chunks {
	return func(yield func([]byte) bool) {
		var chunk []byte
		for sample := range samples {
			if chunk = b.appendRow(chunk, t, sample); len(chunk) >= chunkSize {
				if !yield(chunk) {
					return
				}
				chunk = chunk[:0]
			}
		}
		if len(chunk) > 0 {
			yield(chunk)
		}
	}
}

// Commit makes the batch durable and moves the position to offset. It fails with ErrMoved if the stored
// position is not the one that the batch began from.
func (b *Batch) Commit(offset int64) error {
	defer b.Rollback()
	err := b.sendLosses()
	if err == nil {
		b.move(offset)
		err = b.commit()
	}
	if hasCode(err, codeOverflow) && strings.Contains(strings.ToUpper(err.Error()), "ROW_COUNT()") {
		err = fmt.Errorf("%w from %d", ErrMoved, b.from.Offset)
	}
	return b.failed("commit a batch", err)
}

func (b *Batch) move(offset int64) {
	consumer, shard := literal(b.from.Consumer), literal(b.from.Shard)
	if b.from.Offset == 0 {
		b.queue("INSERT INTO sqlbus_positions VALUES (" + consumer + ", " + shard + ", 0) ON DUPLICATE KEY UPDATE position = position")
	}
	b.queue(fmt.Sprintf("UPDATE sqlbus_positions SET position = %d WHERE consumer = %s AND shard = %s AND position = %d",
		offset, consumer, shard, b.from.Offset))
	// COMMIT is in the same packet, so only an error can hold it back. This overflows unless the row was found.
	b.queue("SET @sqlbus_moved = ~0 + (ROW_COUNT() <> 1)")
}

// Skipped reports whether a sample that was given to Load did not become a row.
func (b *Batch) Skipped(s *Sample) bool {
	return len(b.skipped) > 0 && b.skipped[identity{s.Writer, s.Seq}]
}

// Clean reports whether every sample became a row.
func (b *Batch) Clean() bool { return len(b.skipped) == 0 }

type identity struct {
	writer [16]byte
	seq    int64
}

func (b *Batch) skip(s *Sample) {
	if b.skipped == nil {
		b.skipped = map[identity]bool{}
	}
	b.skipped[identity{s.Writer, s.Seq}] = true
}
