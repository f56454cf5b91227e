package rt

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Alarm sleeps nearly as exactly as SleepUntil, but lets the process's other goroutines run meanwhile.
// It serves one goroutine at a time.
type Alarm struct{ file *os.File }

// NewAlarm returns one, which holds a file descriptor until Close.
func NewAlarm() (*Alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	return &Alarm{os.NewFile(uintptr(fd), "timerfd")}, nil
}

// SleepUntil returns when Now has reached t, or the alarm is closed.
func (a *Alarm) SleepUntil(t time.Duration) {
	if conn, err := a.file.SyscallConn(); err == nil {
		_ = conn.Read(func(fd uintptr) bool { // it fails only once it is closed
			// Setting the timer also clears its last expiry.
			return Now() >= t || unix.TimerfdSettime(int(fd), unix.TFD_TIMER_ABSTIME, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(t))}, nil) != nil
		})
	}
}

// Close may be called by any goroutine.
func (a *Alarm) Close() error { return a.file.Close() }
