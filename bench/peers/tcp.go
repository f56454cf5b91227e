package peers

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
)

const writeSize = 64 << 10

func dial(ctx context.Context, s *worker.Session) (*net.TCPConn, error) {
	return new(net.Dialer).DialTCP(ctx, "tcp4", netip.AddrPortFrom(s.Self, 0), netip.AddrPortFrom(s.Other, uint16(s.Port)))
}

// SocketSend is the ceiling over role.Publish: the samples' bytes alone, in a TCP stream.
func SocketSend(ctx context.Context, s *worker.Session) error {
	conn, err := dial(ctx, s)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	samples := make([]byte, max(1, writeSize/s.Size)*s.Size)
	for start := time.Now(); err == nil && time.Since(start) < s.Duration; {
		_, err = conn.Write(samples)
	}
	return err
}

// SocketSink measures the rate of SocketSend.
func SocketSink(ctx context.Context, s *worker.Session) error {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(s.Self, 0)))
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	if err := s.Begin(ctx, listener.Addr().(*net.TCPAddr).Port); err != nil {
		return err
	}
	conn, err := listener.Accept()
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(stopLimit)) })()
	buffer := make([]byte, writeSize)
	total, err := conn.Read(buffer)
	start := time.Now()
	for n := 0; err == nil; total += n {
		n, err = conn.Read(buffer)
	}
	m := result.Rate(s.Name, int64(total/s.Size), time.Since(start))
	m.Note = "the samples' bytes alone, over TCP in writes of 64 KiB: a ceiling, with no headers or decoding"
	if s.Outcome.Measurements = append(s.Outcome.Measurements, m); !errors.Is(err, io.EOF) {
		return err
	}
	<-ctx.Done()
	return nil
}
