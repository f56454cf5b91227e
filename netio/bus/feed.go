package bus

import (
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	congestedAbove = 1 << 20  // bytes queued, above which reliable writers are slowed
	fullAbove      = 16 << 20 // above which best-effort samples are dropped
	// What nothing else bounds, notices and the samples of ever new keys, is dropped above this.
	overflowAbove = 256 << 20
)

// feed is the sink for one writer's samples.
type feed struct {
	reader   *Reader
	writer   *wire.Endpoint
	source   *rtps.Source
	reliable bool
	taken    int64 // since the last acknowledgement
}

func (i *Info) describe(writer *wire.Endpoint, s *rtps.Sample, from *feed) {
	i.Writer, i.Seq, i.Time, i.Arrived, i.Change, i.feed = writer, s.Seq, s.Time, s.Stamp.UnixNano, rtps.Written, from
	if s.Time == wire.NoTime {
		i.Time = i.Arrived
	}
}

func (f *feed) Deliver(s *rtps.Sample) bool {
	switch r := f.reader; {
	case s.Gone:
		if r.keyed {
			f.source.End(s)
		}
	case r.inbox.all.Bytes() >= fullAbove && f.reliable:
		r.congested = true
		return false
	case r.inbox.all.Bytes() >= fullAbove:
		r.lost++
	case r.keyed || r.handle != nil:
		f.sift(s)
	default:
		r.inbox.all.Add(s.Payload).describe(f.writer, s, f)
	}
	return true
}

// sift is Deliver for a reader that does not simply queue everything.
func (f *feed) sift(s *rtps.Sample) {
	var info Info
	info.describe(f.writer, s, f)
	if r := f.reader; info.expired() {
		r.expired++
	} else if r.handle != nil {
		r.handle(&Received{Meta: info, Payload: s.Payload})
	} else if key, admitted := f.source.Admit(s); admitted {
		r.push(key, info, s.Payload)
	}
}

func (f *feed) Lose(first, last wire.Seq, cause rtps.Cause) {
	if cause != rtps.BeforeMatch {
		f.reader.lost += last - first + 1
	}
}

// Acknowledge keeps pace with Take once the queue is long, so that the writer can tell a slow reader from a
// stuck one.
func (f *feed) Acknowledge(waiting int64) int64 {
	r := f.reader
	if r.congested = r.congested || r.inbox.all.Bytes() > congestedAbove; r.congested {
		waiting = min(waiting, f.taken)
	}
	f.taken = 0
	return waiting
}

func (r *Reader) push(key rtps.Key, info Info, payload []byte) {
	if r.inbox.bytes() < overflowAbove {
		r.inbox.push(key, info, payload)
	} else {
		r.lost++
	}
}

// notice queues a change, at the present time unless a writer told of it.
func (r *Reader) notice(n rtps.Notice) {
	now := time.Now().UnixNano()
	info := Info{Writer: n.Writer, Time: now, Arrived: now}
	if n.Cause != nil {
		info.describe(n.Writer, n.Cause, nil)
	}
	info.Change = n.Change
	r.push(n.Key, info, n.Serialised)
}
