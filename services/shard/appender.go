package shard

import (
	"errors"
	"fmt"
	"iter"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/services/record"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const recoveryBatch = 4 << 20

// Appender writes one shard. After any error it must be closed, and opened again.
type Appender struct {
	folder Folder
	id     uint64
	bases  []int64
	file   *os.File // the last segment

	durable int64
	written int64
	frame   []byte // not written yet
}

// Append opens a shard for writing. It gives replay the records of the last segment, which starts with a
// checkpoint. A segment with a torn or damaged tail is never added to, so Append may demand a Roll.
func (f Folder) Append(id uint64, replay func(*record.Record)) (a *Appender, mustRoll bool, err error) {
	a = &Appender{folder: f, id: id}
	if a.bases, err = f.segments(id); err != nil || len(a.bases) == 0 {
		return a, true, err
	}
	if a.file, err = os.OpenFile(f.segmentPath(id, a.base()), os.O_RDWR, 0); err != nil {
		return nil, false, err
	}
	if mustRoll, err = a.recover(replay); err != nil {
		return nil, false, errors.Join(err, a.file.Close())
	}
	return a, mustRoll, nil
}

func (a *Appender) recover(replay func(*record.Record)) (torn bool, err error) {
	info, err := a.file.Stat()
	if err != nil {
		return false, err
	}
	a.written = a.base() + info.Size()
	sound := a.base()
	for batch := (Batch{Next: sound}); batch.Next < a.written; {
		if err := batch.read(a.file, a.base(), batch.Next, a.written, recoveryBatch); err != nil {
			return false, err
		}
		for r := range batch.Records() {
			replay(r)
		}
		if len(batch.frames) > 0 {
			sound = batch.Next
		}
	}
	// A journal that was killed may have left the data, or the file's name, in the page cache only.
	a.durable = a.written
	return sound < a.written, errors.Join(a.file.Sync(), state.SyncFolder(a.folder.shardPath(a.id)))
}

func (a *Appender) base() int64 { return a.bases[len(a.bases)-1] }

// Add queues a record.
func (a *Appender) Add(r *record.Record) error {
	if len(a.frame) == 0 {
		a.frame = append(a.frame, make([]byte, frameHeaderSize)...)
	}
	if a.frame = r.Append(a.frame); len(a.frame) < frameTarget {
		return nil
	}
	return a.write()
}

func (a *Appender) write() error {
	if len(a.frame) == 0 {
		return nil
	}
	sealFrame(a.frame, a.written)
	_, err := a.file.WriteAt(a.frame, a.written-a.base())
	a.written += int64(len(a.frame))
	if a.frame = a.frame[:0]; cap(a.frame) > 4*frameTarget {
		a.frame = nil
	}
	return err
}

// StartSync sets what was added on its way to the disk, so that many shards' syncs overlap.
func (a *Appender) StartSync() error {
	if err := a.write(); err != nil || a.written == a.durable {
		return err
	}
	_ = unix.SyncFileRange(int(a.file.Fd()), a.durable-a.base(), 0, unix.SYNC_FILE_RANGE_WRITE) // only a hint
	return nil
}

// Sync makes what was added durable.
func (a *Appender) Sync() error {
	if err := a.write(); err != nil || a.written == a.durable {
		return err
	}
	if err := unix.Fdatasync(int(a.file.Fd())); err != nil {
		return fmt.Errorf("syncing %s: %w", a.file.Name(), err)
	}
	a.durable = a.written
	return nil
}

// Roll starts a new segment with the checkpoint. Everything added must be durable. The segment gets its name
// only once the checkpoint is on disk, so the last segment always has one.
func (a *Appender) Roll(checkpoint iter.Seq[*record.Record]) error {
	path := a.folder.segmentPath(a.id, a.durable)
	file, err := os.OpenFile(path+".draft", os.O_RDWR|os.O_CREATE|os.O_TRUNC, state.FileMode)
	if err != nil {
		return err
	}
	if a.file != nil {
		_ = a.file.Close() // it is synced
	}
	if a.file = file; len(a.bases) == 0 || a.base() < a.durable {
		a.bases = append(a.bases, a.durable)
	}
	for r := range checkpoint {
		if err := a.Add(r); err != nil {
			return err
		}
	}
	if err := a.Sync(); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return state.SyncFolder(a.folder.shardPath(a.id))
}

// Free removes the segments that lie wholly before the offset.
func (a *Appender) Free(offset int64) error {
	for len(a.bases) > 1 && a.bases[1] <= offset {
		if err := os.Remove(a.folder.segmentPath(a.id, a.bases[0])); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		a.bases = a.bases[1:]
	}
	return nil
}

// Start is the oldest offset that is kept.
func (a *Appender) Start() int64 { return a.bases[0] }

// End is the offset up to which the shard is durable.
func (a *Appender) End() int64 { return a.durable }

// SegmentSize is the durable size of the last segment.
func (a *Appender) SegmentSize() int64 { return a.durable - a.base() }

// Close discards what is not durable: after a failed sync the page cache may hold what the disk never will.
func (a *Appender) Close() (err error) {
	if a.file == nil {
		return nil
	}
	if a.written > a.durable {
		err = a.file.Truncate(a.SegmentSize())
	}
	return errors.Join(err, a.file.Close())
}
