package shard

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"sort"

	"github.com/sqlbusrt/sqlbusrt/services/record"
)

// Batch is a stretch of a shard. Its memory is reused by the next Read.
type Batch struct {
	Next    int64 // the offset after it
	Damaged int   // bytes that were passed over, since they failed their checksum or are gone

	frames [][]byte
	buffer []byte
}

// Records yields the batch's records. The pointer is valid only during the yield.
func (b *Batch) Records() iter.Seq[*record.Record] {
	return func(yield func(*record.Record) bool) {
		for _, frame := range b.frames {
			for r := range record.All(frame) {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// Read fills the batch with about limit bytes, from an offset that an earlier batch ended at up to at most
// end, which the journal has made durable. Offset 0 stands for the oldest that is kept.
func (f Folder) Read(id uint64, from, end int64, limit int, b *Batch) error {
	bases, err := f.segments(id)
	if err != nil || len(bases) == 0 {
		return errors.Join(fmt.Errorf("shard %s has no segment", Name(id)), err)
	}
	i := max(0, sort.Search(len(bases), func(i int) bool { return bases[i] > from })-1)
	if i+1 < len(bases) {
		end = min(end, bases[i+1])
	}
	file, err := os.Open(f.segmentPath(id, bases[i]))
	if err != nil {
		return err
	}
	defer file.Close()
	err = b.read(file, bases[i], max(from, bases[i]), end, limit)
	if from > 0 && from < bases[i] { // the consumer has gone back to before what it had committed
		b.Damaged += int(bases[i] - from)
	}
	return err
}

func (b *Batch) read(file *os.File, base, from, end int64, limit int) error {
	b.frames, b.Next, b.Damaged = b.frames[:0], from, 0
	data, err := b.load(file, from-base, min(end-from, int64(limit)))
	if err != nil {
		return err
	}
	if b.split(data); b.Next > from {
		return nil
	}
	// The first frame is larger than the limit, or damaged, or torn.
	want := int64(frameSize(data))
	if data, err = b.load(file, from-base, min(end-from, want)); err != nil {
		return err
	}
	if b.split(data); b.Next > from {
		return nil
	}
	if data, err = b.load(file, from-base, end-from); err != nil {
		return err
	}
	b.Damaged = skipDamage(data, from)
	if b.Next += int64(b.Damaged); b.Damaged == len(data) {
		if b.Next = max(from, end); torn(data) {
			b.Damaged = 0
		}
	}
	return nil
}

func (b *Batch) load(file *os.File, position, size int64) ([]byte, error) {
	size = max(size, 0)
	b.buffer = slices.Grow(b.buffer[:0], int(size))[:size]
	n, err := file.ReadAt(b.buffer, position)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return b.buffer[:n], err
}

// split takes the sound frames at the start of data.
func (b *Batch) split(data []byte) {
	for {
		records, sound := openFrame(data, b.Next)
		if !sound {
			return
		}
		size := frameHeaderSize + len(records)
		b.frames, b.Next, data = append(b.frames, records), b.Next+int64(size), data[size:]
	}
}
