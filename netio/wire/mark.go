package wire

// Progress is how far a recorder has come with one writer's samples.
type Progress struct {
	Durable      Seq  // every sample up to here is on disk, or is counted as lost
	LastLost     Seq  // the highest sample counted as lost
	Visible      Seq  // every durable sample up to here is in its table
	DatabaseDown bool // Visible is not going to advance for now
	Refused      bool // and the cause is that the database is up but refuses the rows
}

// Mark is our own submessage, from a recorder's reader to one of our writers. It is separate from the
// acknowledgement so that a slow disk never holds a writer up.
type Mark struct {
	Route
	Progress
	MAC [16]byte
}

const (
	flagDatabaseDown = 0x02
	flagRefused      = 0x04
)

// Append encodes the submessage.
func (k *Mark) Append(b []byte) []byte {
	flags := flagIf(k.DatabaseDown, flagDatabaseDown) | flagIf(k.Refused, flagRefused)
	b = k.append(appendSubmessageHeader(b, KindMark, flags, 48))
	return append(appendSeq(appendSeq(appendSeq(b, k.Durable), k.LastLost), k.Visible), k.MAC[:]...)
}

// Mark decodes the current submessage. Another vendor may use the same id for something else, so one of
// the wrong size is passed over and does not spoil the message.
func (m *Message) Mark(k *Mark) bool {
	b := m.body
	if len(b) != 48 {
		return false
	}
	progress := Progress{m.seq(b[8:]), m.seq(b[16:]), m.seq(b[24:]), m.flags&flagDatabaseDown != 0, m.flags&flagRefused != 0}
	*k = Mark{routeAt(b), progress, [16]byte(b[32:])}
	return true
}
