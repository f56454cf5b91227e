package upkeep

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const (
	indexRetry = 5 * time.Second
	// A column may appear, or a table be dropped and made again.
	indexRecheck = time.Minute
)

// indexer builds one index at a time, beside the chores, since a build is one long step.
type indexer struct {
	keeper *store.Keeper
	added  chan struct{}

	mu     sync.Mutex
	wanted []*index
}

type index struct {
	table, column string
	due           time.Time
	complaint
}

func (x *indexer) add(table, column string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.wanted = append(x.wanted, &index{table: table, column: column})
	link.Signal(x.added)
}

func (x *indexer) run(ctx context.Context, turn func(context.Context) func()) {
	for ctx.Err() == nil {
		x.mu.Lock()
		wanted := x.wanted
		x.mu.Unlock()
		for _, i := range wanted {
			if ctx.Err() == nil && !time.Now().Before(i.due) {
				x.build(ctx, i, sync.OnceFunc(turn(ctx)))
			}
		}
		select {
		case <-ctx.Done():
		case <-x.added:
		case <-time.After(indexRetry):
		}
	}
}

func (x *indexer) build(ctx context.Context, i *index, done func()) {
	start := time.Now()
	built, err := x.keeper.Index(ctx, i.table, i.column, done)
	done()
	if built {
		slog.Info("built an index", "table", i.table, "column", i.column, "took", time.Since(start).Round(time.Millisecond))
	}
	i.report(ctx, err)
	rest := indexRecheck
	if errors.Is(err, store.ErrBusy) || errors.Is(err, store.ErrNoTable) {
		rest = 0
	}
	// A long build that fails at its end must not keep the server busy for ever.
	i.due = time.Now().Add(max(rest, time.Since(start)))
}
