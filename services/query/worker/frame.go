package worker

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
)

const socket = "worker"

type kind uint8

const (
	kindRun kind = iota
	kindEvents
	// These have one reply, whose Rows are JSON.
	kindAccount
	kindCheck
	kindLocate
	kindWaiters
)

// task is what the dispatcher asks. A connection carries one at a time, and its end stops that one.
type task struct {
	Kind       kind
	Text       string // SQL, a topic or a table
	Schema     string
	Parameters []sqlwire.Parameter
	Number     int64 // bytes of memory, or the id that events are to follow
}

var (
	tasks   = cdr.MustCodec[task]()
	replies = cdr.MustCodec[sqlwire.Reply]()
)

// frames sends or receives messages, each after its length.
type frames[T any] struct {
	codec  *cdr.Codec[T]
	buffer []byte
}

const headerSize = 4

func (f *frames[T]) write(w io.Writer, message *T) (err error) {
	if f.buffer, err = f.codec.Append(append(f.buffer[:0], make([]byte, headerSize)...), message); err == nil {
		binary.LittleEndian.PutUint32(f.buffer, uint32(len(f.buffer)-headerSize))
		_, err = w.Write(f.buffer)
	}
	return err
}

func (f *frames[T]) read(r io.Reader, message *T) error {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return err
	}
	size := int(binary.LittleEndian.Uint32(header[:]))
	f.buffer = slices.Grow(f.buffer[:0], size)[:size]
	if _, err := io.ReadFull(r, f.buffer); err != nil {
		return err
	}
	return f.codec.Decode(f.buffer, message)
}
