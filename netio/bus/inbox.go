package bus

import (
	"github.com/sqlbusrt/sqlbusrt/netio/queue"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
)

// inbox is what waits to be taken from a reader: everything, or with a depth the newest of each instance.
type inbox struct {
	depth    int
	all      queue.Queue[Info]
	newest   queue.Newest[subject, Info]
	replaced int64
}

// subject keeps an instance's notices apart from its samples, so that neither pushes the other out.
type subject struct {
	key    rtps.Key
	change rtps.Change
}

func (in *inbox) len() int64 { return in.all.End() - in.all.First() + int64(in.newest.Len()) }
func (in *inbox) bytes() int { return in.all.Bytes() + in.newest.Bytes() }

func (in *inbox) push(key rtps.Key, info Info, payload []byte) {
	switch s := (subject{key, info.Change}); {
	case in.depth == 0:
		in.all.Push(info, payload)
	case info.Change != rtps.Written:
		in.newest.Push(s, 1, info, payload)
	case in.newest.Push(s, in.depth, info, payload):
		in.replaced++
	}
}

// front returns the oldest item, or nil.
func (in *inbox) front() *Received {
	if in.all.Empty() {
		return in.newest.Front()
	}
	return in.all.At(in.all.First())
}

func (in *inbox) pop() {
	if in.depth == 0 {
		in.all.DropBefore(in.all.First() + 1)
	} else {
		in.newest.Pop()
	}
}
