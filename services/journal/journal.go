// Package journal makes samples durable.
//
//	ring ─▶ drop repeats, count gaps ─▶ shards ─▶ one sync for all ─┬─▶ release the ring
//	                                                               ├─▶ marks to ingest, and on to writers
//	                                                               └─▶ extents to insert
//
// Insert's commits come back, free the segments behind them, and make samples visible.
package journal

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/progress"
	"github.com/sqlbusrt/sqlbusrt/services/record"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
)

const (
	maxCommit = 4 << 20
	// Each topic in a commit costs a sync, which takes longer than writing this much. So a commit of many may be larger.
	commitPerTopic = 32 << 10

	minSegment = 64 << 10
	maxSegment = 32 << 20
	// A last segment that insert has finished is replaced once it is this large, or when space is short.
	freeAbove = 1 << 20
)

// journal is the set of topics. Its methods need mu.
type journal struct {
	mu      sync.Mutex
	folder  shard.Folder
	maxSize int64

	byName   map[string]*topic
	byShard  map[uint64]*topic
	byStream map[uint64]*topic
	dirty    []*topic

	kept, backlog int64 // the sums of the topics' sizes
	insertAway    bool

	marks     []link.Mark                // waiting to go to ingest
	extended  func(id uint64, end int64) // tells insert
	news      *progress.Newsroom
	recovered bool // what waits now has been made durable by this process
}

func openJournal(folder shard.Folder, maxSize int64) (*journal, error) {
	j := &journal{
		folder: folder, maxSize: maxSize, extended: func(uint64, int64) {}, news: progress.NewNewsroom(),
		byName: map[string]*topic{}, byShard: map[uint64]*topic{}, byStream: map[uint64]*topic{},
	}
	shards, err := folder.Shards()
	for _, info := range shards {
		j.register(info)
	}
	err = errors.Join(err, folder.WithSpareRoom(j.reclaim))
	j.recovered = true
	return j, err
}

func (j *journal) register(info shard.Info) *topic {
	t := &topic{info: info, unseen: map[[16]byte]struct{}{}}
	j.byName[info.Topic], j.byShard[info.ID] = t, t
	return t
}

// change runs a step that may alter a topic's size or its end, and keeps the sums, insert and the news up to date.
func (j *journal) change(t *topic, step func() error) error {
	keptBefore, backlogBefore := t.size()
	err := step()
	if err != nil {
		err = errors.Join(err, t.close())
	}
	kept, backlog := t.size()
	j.kept, j.backlog = j.kept+kept-keptBefore, j.backlog+backlog-backlogBefore
	if backlogBefore == 0 || backlog < backlogBefore {
		t.waitingSince = time.Now()
	}
	if backlog > 0 {
		j.extended(t.info.ID, t.file.End())
	}
	if t.file != nil {
		j.announce(t)
	}
	return err
}

func (j *journal) announce(t *topic) {
	since := progress.LongAgo
	if j.recovered {
		since = rt.Now()
	}
	behind := t.waiting.Update(max(t.committed, t.file.Start()), t.file.End(), since)
	j.news.Announce(t.info.Topic, progress.Topic{Behind: behind, Stored: t.stored})
}

func (j *journal) reopen(t *topic) error {
	return j.change(t, func() error {
		if err := t.open(j.folder); err != nil {
			return err
		}
		j.marks = t.progressed(j.marks, j.insertAway)
		return t.file.Free(t.committed)
	})
}

func (j *journal) topicOf(stream uint64) (t *topic, err error) {
	if t = j.byStream[stream]; t == nil {
		description, err := j.folder.Stream(stream)
		if err != nil {
			return nil, err
		}
		if t = j.byName[description.Topic]; t == nil {
			info, err := j.folder.Create(description.Topic)
			if err != nil {
				return nil, err
			}
			t = j.register(info)
		}
		j.byStream[stream] = t
	}
	if t.file == nil {
		err = j.reopen(t)
	}
	return t, err
}

// room is how much a commit may take, given its topics so far. With nothing left for insert to free, there is always some.
func (j *journal) room() int {
	most := int64(max(maxCommit, len(j.dirty)*commitPerTopic))
	if j.backlog == 0 {
		return int(max(min(j.maxSize-j.kept, most), minSegment))
	}
	return int(min(j.maxSize-j.kept, most))
}

// commit makes a first part of the records durable, and returns its size. After an error the same records
// can be given again.
func (j *journal) commit(records []byte) (taken int, err error) {
	defer func() { j.dirty = j.dirty[:0] }()
	if j.kept >= j.maxSize {
		_ = j.reclaim() // a topic that fails here is closed, and fails again when it is written to
	}
	if taken, err = j.add(records); err == nil {
		err = j.sync()
	}
	if err == nil {
		return taken, nil
	}
	for _, t := range j.dirty {
		err = errors.Join(err, j.change(t, t.close))
	}
	if causeOf(err) == record.DiskFull {
		_ = j.folder.WithSpareRoom(j.reclaim) // the next commit shows whether it helped
	}
	return 0, err
}

func (j *journal) add(records []byte) (taken int, err error) {
	var t *topic
	var r record.Record
	for stream, room := uint64(0), j.room(); taken < room && r.Decode(records[taken:]); taken += r.Size() {
		if r.Stream != stream {
			if t, err = j.topicOf(r.Stream); err != nil {
				return 0, err
			}
			if stream = r.Stream; len(t.touched) == 0 {
				j.dirty = append(j.dirty, t)
				room = j.room()
			}
		}
		if err := t.add(&r); err != nil {
			return 0, err
		}
	}
	return taken, nil
}

func (j *journal) sync() error {
	for _, t := range j.dirty {
		if err := t.file.StartSync(); err != nil {
			return err
		}
	}
	for _, t := range j.dirty {
		if err := j.change(t, t.file.Sync); err != nil {
			return err
		}
		j.marks = t.synced(j.marks, j.insertAway)
		if t.file.SegmentSize() >= min(max(j.maxSize/16, minSegment), maxSegment) {
			if err := j.change(t, t.roll); err != nil {
				return err
			}
		}
	}
	return nil
}

// consumed takes insert's word on a shard.
func (j *journal) consumed(c link.Commit) error {
	t := j.byShard[c.Shard]
	if t == nil {
		return nil
	}
	t.stuck, t.refused, t.stored = c.Stuck, c.Refused, c.Stored
	err := j.change(t, func() error {
		t.committed = max(t.committed, c.Offset)
		if t.file == nil { // a failed commit closed it; reopen does the rest
			return nil
		}
		j.marks = t.progressed(j.marks, j.insertAway)
		return t.file.Free(t.committed)
	})
	return errors.Join(err, j.freeLastSegment(t, freeAbove))
}

// reclaim opens the topics that are closed, and frees all that can be freed, however small.
func (j *journal) reclaim() (err error) {
	for _, t := range j.byShard {
		if t.file == nil {
			err = errors.Join(err, j.reopen(t))
		}
		err = errors.Join(err, j.freeLastSegment(t, 0))
	}
	return err
}

func (j *journal) freeLastSegment(t *topic, above int64) error {
	if t.file == nil || t.committed < t.file.End() || t.file.End() == t.checkpointEnd || t.file.SegmentSize() <= above {
		return nil
	}
	return j.change(t, func() error {
		if err := t.roll(); err != nil {
			return err
		}
		return t.file.Free(t.committed)
	})
}

func (j *journal) setInsertAway(away bool) {
	j.insertAway = away
	for _, t := range j.byShard {
		if t.file != nil {
			j.marks = t.progressed(j.marks, away)
		}
	}
}

func (j *journal) close() (err error) {
	for _, t := range j.byShard {
		err = errors.Join(err, t.close())
	}
	return err
}

func causeOf(err error) record.Cause {
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return record.DiskFull
	}
	return record.Overflow
}
