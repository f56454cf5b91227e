package mariadb

import (
	"context"
	"encoding/binary"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const (
	favourSocket = "database/favour"
	// Below all of the recorder's own services.
	favouredPriority = 30
	// Without the right to that, a short time slice at least lets a thread that wakes go first, from Linux 6.12 on.
	favouredSlice = 100 * time.Microsecond
	favourLimit   = time.Second
)

// Favour has one of the private server's threads run in real time, until the result is closed. Only the server's own
// user may do that, so it asks the service that runs the server. It returns nil if there is none.
func Favour(dir state.Dir, thread int) io.Closer {
	conn, err := dir.Dial(context.Background(), "unix", favourSocket)
	if err != nil {
		return nil
	}
	// A failure leaves the thread as it is, which the query's misses then show.
	_ = conn.SetDeadline(time.Now().Add(favourLimit))
	_ = binary.Write(conn, binary.LittleEndian, int32(thread))
	_, _ = conn.Read(make([]byte, 1))
	return conn
}

// favours knows who asked last for each thread, since the server gives a closed connection's thread to the next.
type favours struct {
	pid     int
	mu      sync.Mutex
	askers  map[int32]*net.UnixConn
	refused sync.Once
}

func (f *favours) serve(conn *net.UnixConn) {
	var thread int32
	if binary.Read(conn, binary.LittleEndian, &thread) != nil {
		return
	}
	f.mu.Lock()
	f.askers[thread] = conn
	if err := f.schedule(thread, unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: favouredPriority}); err != nil {
		f.refused.Do(func() { slog.Warn("the database answers hard queries without real-time scheduling", "why", err) })
		_ = f.schedule(thread, unix.SchedAttr{Runtime: uint64(favouredSlice)})
	}
	f.mu.Unlock()
	_, _ = conn.Write([]byte{0})
	_, _ = io.Copy(io.Discard, conn)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.askers[thread] == conn {
		delete(f.askers, thread)
		_ = f.schedule(thread, unix.SchedAttr{}) // it may have ended with its connection
	}
}

func (f *favours) schedule(thread int32, attr unix.SchedAttr) error {
	if err := unix.Tgkill(f.pid, int(thread), 0); err != nil {
		return err
	}
	// The threads that it starts must not inherit this.
	attr.Flags = unix.SCHED_FLAG_RESET_ON_FORK
	return unix.SchedSetAttr(int(thread), &attr, 0)
}
