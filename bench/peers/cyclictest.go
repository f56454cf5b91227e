package peers

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

// Cyclictest is the peer of role.Timer. It has cyclictest print every sample, in nanoseconds.
func Cyclictest(ctx context.Context, s *worker.Session) error {
	command := []string{
		"cyclictest", "--verbose", "--quiet", "--nsecs", "--mlockall", "--threads=1", "--policy=other",
		fmt.Sprint("--affinity=", s.CPU), fmt.Sprint("--interval=", s.Period.Microseconds()), fmt.Sprint("--loops=", int64(s.Duration/s.Period)),
	}
	// It refuses to run without any of these.
	grant := &rt.Grant{Policy: "normal", Priority: s.Priority, CPUs: []int{s.CPU}, MemoryLocked: true}
	if s.Priority > 0 {
		grant.Policy = "fifo"
		command = append(command, "--policy=fifo", fmt.Sprint("--priority=", s.Priority))
	}
	if s.MayIdle {
		command = append(command, "--default-system")
	}
	log := timerLog{lateness: s.NewRecorder("", result.Thread)}
	// Only cyclictest's measuring thread is to have the CPU and the priority, and not those that print and read.
	s.CPU = -1
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	if err := follow(ctx, s, command, nil, log.read); err != nil {
		return err
	}
	grant.LatencyHeld, s.Outcome.Grant = log.latencyHeld, grant
	if _, worst := log.lateness.Progress(); ctx.Err() == nil && worst != log.statedMax {
		return fmt.Errorf("cyclictest states a maximum of %v, but printed none above %v: try a lower --rate", log.statedMax, worst)
	}
	return nil
}

type timerLog struct {
	lateness       *result.Recorder
	due, statedMax time.Duration
	latencyHeld    bool
}

// read takes a sample, as in "0: 17: 8712", or the summary, which ends with "Max: 12188".
func (l *timerLog) read(line string) {
	last := strings.LastIndexByte(line, ':')
	number, err := strconv.ParseInt(strings.TrimSpace(line[last+1:]), 10, 64)
	switch late := time.Duration(number); {
	case err != nil:
		l.latencyHeld = l.latencyHeld || strings.Contains(line, "cpu_dma_latency set to 0")
	case strings.HasSuffix(line[:last+1], "Max:"):
		l.statedMax = late
	case strings.Count(line, ":") == 2:
		l.lateness.Record(l.due, late)
		skipped := max(0, late/l.lateness.Period)
		if l.due += (1 + skipped) * l.lateness.Period; skipped > 0 {
			l.lateness.Missed += int64(skipped)
			l.lateness.Note = "cyclictest skips the periods that a stall covers, so a stall weighs less in its percentiles than in ours"
		}
	}
}
