package peers

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
)

const (
	// LargestMessage is the most that a NATS server takes by default.
	LargestMessage = 1 << 20

	// The server keeps its defaults, but for where it listens and who may log in.
	natsConfig = "listen: \"%s:-1\"\nlog_file: /dev/stdout\nauthorization {token: %q}\njetstream {store_dir: \".\"}\n"
	subject    = "probe"

	mostPending, mostPendingBytes = 4000, 32 << 20
)

var listeningLine = regexp.MustCompile(`Listening for client connections on .*:(\d+)`)

// JetStreamServer runs a NATS server in the scratch folder.
func JetStreamServer(ctx context.Context, s *worker.Session) error {
	if err := os.WriteFile(filepath.Join(s.Dir, "nats.conf"), fmt.Appendf(nil, natsConfig, s.Self, s.Token), 0o600); err != nil {
		return err
	}
	var beginErr error
	err := follow(ctx, s, []string{"nats-server", "--config", "nats.conf"}, nil, func(line string) {
		if port := numbers(listeningLine, line); port != nil {
			beginErr = s.Begin(ctx, int(port[0]))
		}
	})
	return errors.Join(beginErr, err)
}

// JetStreamPublish is the peer of role.PublishDurably. It counts the messages that the server acknowledges.
func JetStreamPublish(ctx context.Context, s *worker.Session) error {
	conn, err := nats.Connect(netip.AddrPortFrom(s.Other, uint16(s.Port)).String(), nats.Token(s.Token), nats.Timeout(startLimit), nats.NoReconnect())
	if err != nil {
		return err
	}
	defer conn.Close()
	var refused atomic.Int64
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(min(mostPending, mostPendingBytes/s.Size)),
		jetstream.WithPublishAsyncErrHandler(func(jetstream.JetStream, *nats.Msg, error) { refused.Add(1) }))
	if err != nil {
		return err
	}
	if _, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: subject, Subjects: []string{subject}, Storage: jetstream.FileStorage}); err != nil {
		return err
	}
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	var sent int64
	sample, patience, start := make([]byte, s.Size), jetstream.WithStallWait(startLimit), time.Now()
	for ; ctx.Err() == nil && time.Since(start) < s.Duration; sent++ {
		if _, err := js.PublishAsync(subject, sample, patience); err != nil {
			return err
		}
	}
	select {
	case <-js.PublishAsyncComplete():
	case <-time.After(stopLimit):
	}
	lost := refused.Load() + int64(js.PublishAsyncPending())
	m := result.Rate(s.Name, sent-lost, time.Since(start))
	m.Lost, m.Note = lost, "acknowledged with the server's defaults, which do not wait for fsync"
	s.Outcome.Measurements = append(s.Outcome.Measurements, m)
	return nil
}
