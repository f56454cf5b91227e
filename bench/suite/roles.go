package suite

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/bench/ktrace"
	"github.com/sqlbusrt/sqlbusrt/bench/load"
	"github.com/sqlbusrt/sqlbusrt/bench/peers"
	"github.com/sqlbusrt/sqlbusrt/bench/rig"
	"github.com/sqlbusrt/sqlbusrt/bench/role"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
)

const loadRole = "load"

var roles = map[string]worker.Role{
	rig.DescribeRole: func(_ context.Context, s *worker.Session) error { return rig.Describe(s, missingPrograms(All)) },
	loadRole:         load.Run,

	"timer":              role.Timer,
	"sensor":             role.Sensor,
	"ingest-collector":   role.CollectIngest,
	"ping":               role.Ping,
	"echo":               role.Echo,
	"writer":             role.Publish,
	"reader":             role.Subscribe,
	"flusher":            role.Insert,
	"durable-writer":     role.PublishDurably,
	"row-writer":         role.WriteRows,
	"row-loader":         role.LoadRows,
	"asker":              role.Query,
	"client":             role.Client,
	"pipeline-collector": role.CollectPipeline,
	"sharers":            role.Shared,
	"listener":           role.Event,
	"committer":          role.Commit,
	"sleeper":            role.FirmDeadline,
	"offerer":            role.Overload,
	"feeder":             role.Feed,
	"crowd":              role.Crowded,
	"grouper":            role.Grouping,
	"fresh-asker":        role.AfterFlush(sqlbusrt.MaxAge(0)),
	"hasty-asker":        role.AfterFlush(),
	"latest":             role.Newest(true),
	"latest-by-sql":      role.Newest(false),
	"viewer":             role.Views,
	"streamer":           role.Stream,
	"beside-stream":      role.BesideStream,
	"alterer":            role.Alter,

	"cyclictest":       peers.Cyclictest,
	"cyclone-ping":     peers.CyclonePing,
	"cyclone-echo":     peers.CycloneEcho,
	"cyclone-writer":   peers.CyclonePublish,
	"cyclone-reader":   peers.CycloneSubscribe,
	"socket-ping":      peers.SocketPing,
	"socket-echo":      peers.SocketEcho,
	"socket-writer":    peers.SocketSend,
	"socket-reader":    peers.SocketSink,
	"jetstream-server": peers.JetStreamServer,
	"jetstream-writer": peers.JetStreamPublish,
}

// Work is the command `rt-bench worker`.
func Work(ctx context.Context, name string, in io.Reader, out io.Writer) error {
	play := roles[name]
	if play == nil {
		return fmt.Errorf("there is no role %q", name)
	}
	rig.ForgetEnvironment()
	// Started through /proc/self/exe, the process would be listed, and traced, as "exe".
	_ = os.WriteFile("/proc/self/comm", []byte("rt-bench"), 0)
	return worker.Serve(ctx, in, out, func(ctx context.Context, s *worker.Session) (err error) {
		if s.Dir, err = os.MkdirTemp(s.Dir, "rt-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(s.Dir)
		if s.Trace != "" {
			trace, err := ktrace.Open(s.Trace)
			if err != nil {
				return err
			}
			defer trace.Close()
			s.OnBreak = func(name string, latency time.Duration) { trace.Stop(name, latency) }
		}
		return play(ctx, s)
	})
}

func missingPrograms(suites []Suite) map[string]string {
	missing := map[string]string{}
	for _, s := range suites {
		for _, r := range s.races {
			for _, c := range r.contestants {
				if c.program == "" {
					continue
				}
				if err := peers.Check(c.program); err != nil {
					missing[c.program] = err.Error()
				}
			}
		}
	}
	return missing
}
