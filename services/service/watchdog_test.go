package service

import (
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/rt"
)

func watched(t *testing.T, microseconds string) (*Watchdog, net.PacketConn) {
	path := filepath.Join(t.TempDir(), "notify")
	systemd, err := net.ListenPacket("unixgram", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = systemd.Close() })
	t.Setenv("NOTIFY_SOCKET", path)
	t.Setenv("WATCHDOG_USEC", microseconds)
	w, err := NewWatchdog()
	if err != nil {
		t.Fatal(err)
	}
	return w, systemd
}

func expectPing(t *testing.T, systemd net.PacketConn) {
	t.Helper()
	packet := make([]byte, 64)
	_ = systemd.SetReadDeadline(time.Now().Add(time.Minute))
	if n, _, err := systemd.ReadFrom(packet); err != nil || string(packet[:n]) != "WATCHDOG=1" {
		t.Fatalf("got %q, %v", packet[:n], err)
	}
}

// Nobody reads the socket meanwhile, so it fills up.
func TestFeedNeitherAllocatesNorBlocks(t *testing.T) {
	w, systemd := watched(t, "30000000")
	now := rt.Now()
	if due := w.Feed(now); due != now+7500*time.Millisecond || w.Feed(due-1) != due {
		t.Errorf("the next ping is due after %v", due-now)
	}
	if allocations := testing.AllocsPerRun(5000, func() { now = w.Feed(now) }); allocations != 0 {
		t.Errorf("a ping allocates %v times", allocations)
	}
	expectPing(t, systemd)
}

func TestAnExcusedWaitIsFed(t *testing.T) {
	w, systemd := watched(t, "40000")
	w.Excuse(func() {
		for range 5 {
			expectPing(t, systemd)
		}
	})
}
