package veth_test

import (
	"bufio"
	"errors"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/netio/veth"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T, h *veth.Host) (conn *net.UDPConn) {
	must(t, h.Do(func() (err error) {
		conn, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(h.Addr, 7400)))
		return err
	}))
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	return conn
}

func TestTheFirstDatagramGetsThrough(t *testing.T) {
	a, b := nettest.Hosts(t)
	sender, receiver := listen(t, a), listen(t, b)
	_, err := sender.WriteTo([]byte("x"), receiver.LocalAddr())
	must(t, err)
	_, from, err := receiver.ReadFromUDPAddrPort(make([]byte, 1))
	must(t, err)
	if from.Addr() != a.Addr {
		t.Errorf("it came from %s", from)
	}
}

func TestNoThreadStaysBehindInANamespace(t *testing.T) {
	namespace := func(task string) string {
		name, err := os.Readlink("/proc/" + task + "/ns/net")
		must(t, err)
		return name
	}
	home := namespace("self")
	a, _ := nettest.Hosts(t)
	for range 50 {
		var inside string
		must(t, a.Do(func() error { inside = namespace("thread-self"); return nil }))
		if inside == home || namespace("self") != home || namespace("thread-self") != home {
			t.Fatalf("home is %s, Do ran in %s, and this thread is in %s", home, inside, namespace("thread-self"))
		}
	}
}

func TestCommandsLiveUntilClose(t *testing.T) {
	p, err := veth.NewPair()
	nettest.Need(t, "network namespaces", err)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "read line; readlink /proc/self/ns/net; read line")
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, p.B.Start(cmd))

	var want string
	must(t, p.B.Do(func() (err error) {
		want, err = os.Readlink("/proc/thread-self/ns/net")
		return err
	}))
	_, err = in.Write([]byte("\n"))
	must(t, err)
	if got, _ := bufio.NewReader(out).ReadString('\n'); got != want+"\n" {
		t.Errorf("the command is in %q, want %s", got, want)
	}
	must(t, p.Close())
	if err := cmd.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Errorf("the command ended with %v", err)
	}
	if err := p.B.Do(func() error { return nil }); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Do after Close returned %v", err)
	}
}
