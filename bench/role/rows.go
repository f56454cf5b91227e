package role

import (
	"context"
	"errors"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/bench/perf"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const (
	batchesUnderWay = 3
	rowOverhead     = 64
)

// batchSize grows with what has been done, so that a slow machine ends near its time and a fast one is kept busy.
func batchSize(done int64, size, mostBytes int) int64 {
	most := max(1, int64(mostBytes/(size+rowOverhead)))
	return min(max(done/4, most/64, 1), most)
}

// WriteRows measures how many samples a second get from Write to their table.
func WriteRows(ctx context.Context, s *worker.Session) error {
	p, err := newSensor(ctx, s, sqlbusrt.Lossless())
	if err != nil {
		return err
	}
	defer p.bus.Close()
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	flushing, cancel := withPatience(context.WithoutCancel(ctx), s)
	defer cancel()
	var count int64
	var underWay []chan error
	start := time.Now()
	for err == nil && ctx.Err() == nil && time.Since(start) < s.Duration {
		for n := batchSize(count, s.Size, 16<<20); n > 0 && err == nil; n, count = n-1, count+1 {
			err = p.write(time.Now())
		}
		visible := make(chan error, 1)
		go func() { visible <- p.FlushVisible(flushing) }()
		if underWay = append(underWay, visible); len(underWay) == batchesUnderWay {
			err, underWay = errors.Join(err, <-underWay[0]), underWay[1:]
		}
	}
	if err = errors.Join(err, p.FlushVisible(flushing)); err != nil {
		return err
	}
	m := result.Rate(s.Name, count, time.Since(start))
	s.Outcome.Measurements = append(s.Outcome.Measurements, m)
	m.Lost, err = p.missingRows(flushing)
	return err
}

// LoadRows is the peer of WriteRows: the scratch database's own bulk load of the same rows, encoded beforehand.
func LoadRows(ctx context.Context, s *worker.Session) error {
	db, err := store.Open(ctx, store.Target{Dir: state.Dir(s.Recorder)})
	if err != nil {
		return err
	}
	defer db.Close()
	codec := cdr.MustCodec[perf.KeyedSeq]()
	layout, err := cdr.Flatten(codec.Type())
	if err != nil {
		return err
	}
	table, err := db.Table(ctx, topic, layout)
	if err != nil {
		return err
	}
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	var row store.Sample
	var count int64
	var loading time.Duration
	for value := perf.Sized(s.Size); loading < s.Duration && err == nil; {
		var took time.Duration
		var encodeErr error
		took, err = db.BareLoad(ctx, table, func(yield func(*store.Sample) bool) {
			for end := count + batchSize(2*count, s.Size, 64<<20); row.Seq < end; {
				now := time.Now().UnixNano()
				row.Seq, row.TimeNs, row.RxNs, value.Seq = row.Seq+1, now, now, value.Seq+1
				if row.Payload, encodeErr = codec.Append(row.Payload[:0], &value); encodeErr != nil || !yield(&row) {
					return
				}
			}
		})
		if err = errors.Join(err, encodeErr); err == nil {
			count, loading = row.Seq, loading+took
		}
	}
	s.Outcome.Measurements = append(s.Outcome.Measurements, result.Rate(s.Name, count, loading))
	return err
}
