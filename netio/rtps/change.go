package rtps

import "github.com/sqlbusrt/sqlbusrt/netio/wire"

// Change is what an item in a reader's queue tells of.
type Change uint8

// The changes.
const (
	Written Change = iota
	Disposed
	Unregistered // the instance has no live writer left
	DeadlineMissed
	WriterAlive
	WriterLost
)

var changeNames = map[Change]string{
	Written: "written", Disposed: "disposed", Unregistered: "unregistered",
	DeadlineMissed: "deadline missed", WriterAlive: "writer alive", WriterLost: "writer lost",
}

func (c Change) String() string { return changeNames[c] }

// Notice tells a reader of something other than a sample.
type Notice struct {
	Change     Change
	Writer     *wire.Endpoint // for a missed deadline, the last that was heard
	Key        Key            // the instance's hash, or else the writer's GUID
	Serialised []byte         // the instance's key, valid only during the call
	Cause      *Sample        // the writer's word, if there was one
}

// OfWriter reports whether the change concerns a writer, and no one instance.
func (c Change) OfWriter() bool { return c == WriterAlive || c == WriterLost }
