package query

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/rt"
)

// alarmClock wakes a goroutine on time, where Go's timers can be a millisecond late and rt.SleepUntil would keep the
// other goroutines waiting.
type alarmClock struct{ file *os.File }

// newAlarmClock returns one that stops sleeping when ctx ends.
func newAlarmClock(ctx context.Context) (*alarmClock, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	c := &alarmClock{os.NewFile(uintptr(fd), "timerfd")}
	context.AfterFunc(ctx, func() { _ = c.file.Close() })
	return c, nil
}

// sleepUntil fails only once the file is closed, which its caller learns from the context.
func (c *alarmClock) sleepUntil(t time.Duration) {
	conn, err := c.file.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Read(func(fd uintptr) bool {
		// Setting the timer also clears its last expiry.
		return rt.Now() >= t || unix.TimerfdSettime(int(fd), unix.TFD_TIMER_ABSTIME, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(t))}, nil) != nil
	})
}
