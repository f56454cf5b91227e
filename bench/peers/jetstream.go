package peers

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
)

const (
	// LargestMessage is the most that a NATS server takes by default.
	LargestMessage = 1 << 20

	// The server keeps its defaults, but for where it listens and who may log in.
	natsConfig = "listen: \"%s:-1\"\nlog_file: /dev/stdout\nauthorization {token: %q}\njetstream {store_dir: \".\"}\n"

	mostPending, mostPendingBytes = 8000, 32 << 20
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
	conn, err := dial(ctx, s)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(stopLimit)) })()
	c := natsClient{bufio.NewScanner(conn), bufio.NewWriterSize(conn, writeSize)}
	fmt.Fprintf(c.out, "CONNECT {\"verbose\":false,\"auth_token\":%q}\r\nSUB answers 1\r\n", s.Token)
	_, _ = c.out.Write(natsRequest("$JS.API.STREAM.CREATE.probe", []byte(`{"name":"probe","subjects":["probe"],"storage":"file"}`)))
	if err := c.await(1); err != nil {
		return err
	}
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	var sent int64
	// Half of the window is sent while the other half is being stored.
	message, half := natsRequest("probe", make([]byte, s.Size)), min(mostPending, mostPendingBytes/s.Size)/2
	start := time.Now()
	for answers := 0; err == nil && (sent == 0 || ctx.Err() == nil && time.Since(start) < s.Duration); answers = half {
		for range half {
			_, _ = c.out.Write(message) // await reports it
		}
		sent, err = sent+int64(half), c.await(answers)
	}
	if err = cmp.Or(err, c.await(half)); err != nil {
		return err
	}
	m := result.Rate(s.Name, sent, time.Since(start))
	m.Note = "acknowledged with the server's defaults, which do not wait for fsync"
	s.Outcome.Measurements = append(s.Outcome.Measurements, m)
	return nil
}

// natsClient need not answer the server's pings: it takes minutes to miss them, and a round is shorter.
type natsClient struct {
	in  *bufio.Scanner
	out *bufio.Writer
}

func natsRequest(subject string, body []byte) []byte {
	return fmt.Appendf(nil, "PUB %s answers %d\r\n%s\r\n", subject, len(body), body)
}

// await sends what is buffered, and reads that many answers, each of which is a line of JSON.
func (c natsClient) await(answers int) error {
	if err := c.out.Flush(); err != nil {
		return err
	}
	for answers > 0 {
		if !c.in.Scan() {
			return cmp.Or(c.in.Err(), errors.New("the server hung up"))
		}
		switch line := c.in.Bytes(); {
		case bytes.HasPrefix(line, []byte("-ERR")) || bytes.Contains(line, []byte(`"error":`)):
			return fmt.Errorf("the server said %s", line)
		case bytes.HasPrefix(line, []byte("{")):
			answers--
		}
	}
	return nil
}
