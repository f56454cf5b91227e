// Package role holds our own ends of each measurement. They reach the bus only through the public API.
package role

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/bench/perf"
	"github.com/sqlbusrt/sqlbusrt/bench/rig"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
)

const (
	topic = "probe"
	// What has not been answered this long after the end of a round never will be.
	patience = 20 * time.Second
)

type writer = sqlbusrt.Writer[perf.KeyedSeq]

// connect joins the run's private bus.
func connect(ctx context.Context, s *worker.Session, options ...sqlbusrt.ConnectOption) (*sqlbusrt.Bus, error) {
	if err := rig.WriteConfig(s.Dir, &s.Task, nil); err != nil {
		return nil, err
	}
	if s.Key != nil {
		if err := os.WriteFile(filepath.Join(s.Dir, rig.KeyFile), s.Key, 0o600); err != nil {
			return nil, err
		}
	}
	options = append(options, perf.Waits[s.Wait]...)
	return sqlbusrt.Connect(ctx, append(options, sqlbusrt.Dir(s.Dir))...)
}

// sensor publishes to the scratch recorder.
type sensor struct {
	bus *sqlbusrt.Bus
	*writer
	value perf.KeyedSeq
}

// warmUps is how many samples newSensor writes. The first makes the table.
const warmUps = 2

func newSensor(ctx context.Context, s *worker.Session, options ...sqlbusrt.Option) (*sensor, error) {
	bus, err := connect(ctx, s)
	if err != nil {
		return nil, err
	}
	p := &sensor{bus: bus, value: perf.Sized(s.Size)}
	p.writer, err = sqlbusrt.NewWriter[perf.KeyedSeq](bus, topic, options...)
	for range warmUps {
		if err == nil {
			// In 1970, so that every measured sample is newer, whatever the recorder's clock says.
			err = errors.Join(p.write(time.Unix(int64(p.value.Seq)+1, 0)), p.FlushVisible(ctx))
		}
	}
	if err != nil {
		return nil, errors.Join(err, bus.Close())
	}
	return p, nil
}

// write publishes the next sample, whose Seq is the writer's own count.
func (p *sensor) write(at time.Time) error {
	p.value.Seq++
	return p.WriteAt(p.value, at)
}

// number asks a query whose answer is one number.
func (p *sensor) number(ctx context.Context, sql string, args ...any) (n int64, err error) {
	rows, err := p.bus.Query(ctx, sql, args...)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for err = fmt.Errorf("no row answers %s", sql); rows.Next(); {
		err = rows.Scan(&n)
	}
	return n, errors.Join(rows.Err(), err)
}

// expect asks for a sample's number, and checks that it is the wanted one.
func (p *sensor) expect(ctx context.Context, want uint32, sql string, args ...any) error {
	got, err := p.number(ctx, sql, args...)
	if err == nil && got != int64(want) {
		err = fmt.Errorf("%s answered %d in place of %d", sql, got, want)
	}
	return err
}

// missingRows counts the samples that the table lacks. FlushVisible does not wait for a database that is down.
func (p *sensor) missingRows(ctx context.Context) (int64, error) {
	rows, err := p.number(ctx, "SELECT count(*) FROM "+topic)
	if err != nil {
		return 0, err
	}
	return int64(p.value.Seq) - rows, nil
}

// withPatience bounds a round whose other end may hang.
func withPatience(ctx context.Context, s *worker.Session) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, s.Duration+patience, fmt.Errorf("still no answer %v after the end of the round", patience))
}
