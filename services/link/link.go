// Package link is what the recorder's processes say to each other over the state folder's packet sockets.
//
// Messages are fixed-size structs without pointers, sent as they lie in memory and several to a packet, so
// that ingest handles them in bounded time without allocating. Both ends are always the same program.
package link

import (
	"context"
	"io"
	"net"
	"slices"
	"time"
	"unsafe"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

// Network is the kind of socket.
const Network = "unixpacket"

// The sockets, each named after what it serves.
const (
	Matches = "matches" // ingest sends discover an Identity, and takes Matches
	Ring    = "ring"    // ingest sends the journal the ring and wake-ups, and takes Marks
	Extents = "extents" // the journal sends insert Extents, and takes Commits
	Timings = "timings" // ingest sends a Timing for each sample, to whoever measures it
)

// PerPacket is the most messages in one packet.
const PerPacket = 256

const redialEvery = 20 * time.Millisecond

// Identity is the participant that ingest and discover are together. It is new for each connection, since
// peers would ignore a participant that numbered its announcements from 1 again.
type Identity struct {
	Prefix, Former wire.Prefix
	Port           uint16
}

// Match starts or ends ingest's side of a match.
type Match struct {
	Writer   wire.GUID
	Reader   wire.EntityID
	Stream   uint64 // 0: only acknowledge, because another of our readers records this writer
	IP       [4]byte
	Port     uint16
	Reliable bool
	Lossless bool
	Native   bool // the writer understands marks
	Ended    bool
}

// Mark is how far the journal has come with a writer.
type Mark struct {
	Writer wire.GUID
	wire.Progress
}

// Extent says up to where a shard is durable.
type Extent struct {
	Shard uint64
	End   int64
}

// Commit says up to where a shard is in the database.
type Commit struct {
	Shard   uint64
	Offset  int64
	Stuck   bool // the last attempt to go further failed
	Refused bool // and that although the database is up
	Stored
}

// Stored is what insert has done for a topic since it started.
type Stored struct {
	// When, by rt.Now, it last committed samples, and last looked up, made or changed a table.
	RowsAt, TablesAt time.Duration `json:",omitempty"`
	// Newest is the latest source time, or the arrival where that was earlier, in nanoseconds since 1970.
	Newest int64 `json:",omitempty"`
}

// Timing is how a sample reached ingest, in nanoseconds since 1970.
type Timing struct {
	Seq                  wire.Seq
	Time, Arrived, Taken int64
}

func bytesOf[T any](messages []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(messages))), len(messages)*int(unsafe.Sizeof(one)))
}

// Send writes messages.
func Send[T any](w io.Writer, messages ...T) error {
	for packet := range slices.Chunk(messages, PerPacket) {
		if _, err := w.Write(bytesOf(packet)); err != nil {
			return err
		}
	}
	return nil
}

// Receive reads one packet into the buffer, and returns the messages in it.
func Receive[T any](r io.Reader, buffer *[PerPacket]T) ([]T, error) {
	n, err := r.Read(bytesOf(buffer[:]))
	return buffer[:n/int(unsafe.Sizeof(buffer[0]))], err
}

// Each handles packets until the connection ends.
func Each[T any](r io.Reader, handle func([]T)) {
	var buffer [PerPacket]T
	for {
		messages, err := Receive(r, &buffer)
		if err != nil {
			return
		}
		handle(messages)
	}
}

// Dial connects to a socket, and keeps trying until its service is there or ctx ends.
func Dial(ctx context.Context, dir state.Dir, network, name string) (*net.UnixConn, error) {
	for {
		conn, err := dir.Dial(ctx, network, name)
		if err == nil {
			return conn, nil
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(redialEvery):
		}
	}
}

// Signal wakes whoever waits on a channel of capacity 1, now or later, and never blocks.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Serve gives each connection to handle, in a goroutine of its own, until the listener is closed.
func Serve(listener *net.UnixListener, handle func(*net.UnixConn)) {
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			handle(conn)
		}()
	}
}
