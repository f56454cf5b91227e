package role

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const (
	streamRows  = 1000
	streamQuery = "SELECT a.*, b.seq FROM " + topic + " a, " + topic + " b WHERE a.seq > ? AND b.seq > ?"
)

func (a *asker) openStream(ctx context.Context) (*sqlbusrt.Rows, error) {
	return a.bus.Query(ctx, streamQuery, warmUps, warmUps)
}

// Stream reads answers of a million rows, one after another.
var Stream = withAsker(streamRows, func(ctx context.Context, s *worker.Session, a *asker) error {
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	var count int64
	start := time.Now()
	for ctx.Err() == nil && time.Since(start) < s.Duration {
		rows, err := a.openStream(ctx)
		if err != nil {
			return err
		}
		var read uint32
		for ; rows.Next(); read++ {
		}
		if count += int64(read); read != a.rows*a.rows && ctx.Err() == nil {
			return cmp.Or(rows.Err(), fmt.Errorf("an answer had %d rows", read))
		}
	}
	m := result.Rate(s.Name, count, time.Since(start))
	m.Note = "rows; the query service's two processes have held at most " + peakMemory(s)
	s.Outcome.Measurements = append(s.Outcome.Measurements, m)
	return nil
})

// BesideStream runs a hard query with a period of 2 ms, while it also leaves a long answer unread.
func BesideStream(ctx context.Context, s *worker.Session) error {
	bus, err := connect(ctx, s)
	if err != nil {
		return err
	}
	defer bus.Close()
	slow, err := connect(ctx, s)
	if err != nil {
		return err
	}
	defer slow.Close()
	a := &asker{sensor: &sensor{bus: bus}, start: time.Unix(1, 0)}
	hard, err := a.hardQuery(ctx, 2*time.Millisecond)
	if err != nil {
		return err
	}
	if _, err := slow.Query(ctx, streamQuery, warmUps, warmUps); err != nil {
		return err
	}
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.Duration)
	defer cancel()
	m, err := hard.watch(ctx, s.Name+"/hard", rt.Now()+min(s.Duration/2, 100*time.Millisecond))
	s.Outcome.Measurements = append(s.Outcome.Measurements, m)
	return err
}

// Alter measures from a sample to its row, just after a change of its table has begun to wait for an unread answer.
var Alter = withAsker(streamRows, func(ctx context.Context, s *worker.Session, a *asker) error {
	return timeSteps(ctx, s, func(ctx context.Context) error {
		rows, err := a.openStream(ctx)
		if err != nil {
			return err
		}
		defer rows.Close()
		altered := make(chan error, 1)
		go func() {
			_, err := a.db.ExecContext(ctx, fmt.Sprintf("ALTER TABLE %s COMMENT '%d'", topic, a.value.Seq))
			altered <- err
		}()
		time.Sleep(5 * time.Millisecond)
		return cmp.Or(a.write(time.Now()), a.FlushVisible(ctx), <-altered)
	})
})

func peakMemory(s *worker.Session) string {
	var total uint64
	for _, name := range []string{service.Query, service.Worker} {
		info, _ := service.Describe(state.Dir(s.Recorder), name) // one that has gone has failed the measurement
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", info.PID))
		var kib uint64
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		_, _ = fmt.Sscan(peak, &kib)
		total += kib << 10
	}
	// In steps, so that the rounds agree.
	const step = 32 << 20
	return configs.Size((total/step + 1) * step).String()
}
