package query

import (
	"encoding/binary"
	"io"
	"net"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
)

// task is a request that the dispatcher has found authentic.
type task struct {
	Request sqlwire.Request
	New     bool   // it starts a query, and does not steer a running one
	Refusal string // the answer, in place of running it
}

var tasks = cdr.MustCodec[task]()

// Between the dispatcher and the worker, each message follows its length.
func writeFrame(w io.Writer, message []byte) error {
	frame := net.Buffers{binary.LittleEndian.AppendUint32(nil, uint32(len(message))), message}
	_, err := frame.WriteTo(w)
	return err
}

func readFrame(r io.Reader, buffer []byte) ([]byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := int(binary.LittleEndian.Uint32(header[:]))
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := io.ReadFull(r, buffer)
	return buffer, err
}
