package rtps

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
