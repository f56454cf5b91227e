package journal

import (
	"context"
	"encoding/json"
	"net"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const reportSocket = "report"

// Report is the journal's view of the recording.
type Report struct {
	Kept   int64             // bytes on disk
	Fault  string            // why nothing is being stored, if so
	Stamps map[string]uint64 // samples, by the source of their arrival stamp
	Topics map[string]TopicReport
}

// TopicReport is one topic's part of a Report.
type TopicReport struct {
	Samples int64         // since the journal started
	Backlog int64         // bytes that are durable and not in the database yet
	Waited  time.Duration // since insert last took some of the backlog
	Stuck   bool          // insert is failing
}

// Ask fetches the running journal's report.
func Ask(ctx context.Context, dir state.Dir) (*Report, error) {
	conn, err := dir.Dial(ctx, "unix", reportSocket)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	report := new(Report)
	return report, json.NewDecoder(conn).Decode(report)
}

func (s *server) serveReport(conn *net.UnixConn) {
	report := Report{Stamps: map[string]uint64{}, Topics: map[string]TopicReport{}}
	s.locked(func() {
		if report.Kept = s.kept; s.fault != nil {
			report.Fault = s.fault.Error()
		}
		for source, count := range s.stampCounts() {
			if count > 0 {
				report.Stamps[port.StampSource(source).String()] = count
			}
		}
		for name, t := range s.byName {
			_, backlog := t.size()
			topic := TopicReport{Samples: t.samples, Backlog: backlog, Stuck: t.stuck}
			if backlog > 0 {
				topic.Waited = time.Since(t.waitingSince)
			}
			report.Topics[name] = topic
		}
	})
	_ = json.NewEncoder(conn).Encode(report) // the asker will see that it is cut short
}

func (s *server) stampCounts() [3]uint64 {
	counts := s.stamps
	if s.ring != nil {
		for source, count := range s.ring.Stamps() {
			counts[source] += count
		}
	}
	return counts
}
