// Package insert moves samples from the journal into their tables.
//
//	extent from the journal ─▶ read a batch ─▶ rows, gaps and position in one transaction ─▶ commit to the journal
//
// Each shard has a goroutine, and a few of them load at a time. What is committed also keeps package latest current.
// When a type becomes known, the samples that were stored without it follow into their table (see recover.go).
package insert

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/catalog"
	"github.com/sqlbusrt/sqlbusrt/services/latest"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/query/control"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
	"github.com/sqlbusrt/sqlbusrt/services/store"
	"github.com/sqlbusrt/sqlbusrt/services/upkeep"
)

const (
	parallelLoads = 4
	// What a stopping insert has not stored by then stays in the journal for the next start.
	drainLimit = 20 * time.Second
)

type inserter struct {
	store   *store.Store
	folder  shard.Folder
	types   *typeIndex
	topics  configs.Topics
	latest  *latest.Cache
	batches chan *shard.Batch // one for each load that may run
	journal atomic.Pointer[net.UnixConn]
}

// Run serves until ctx ends, and then stores what is durable.
func Run(ctx context.Context, s *service.Service) (err error) {
	in := &inserter{topics: s.Config.Topics, batches: make(chan *shard.Batch, parallelLoads)}
	for range parallelLoads {
		in.batches <- new(shard.Batch)
	}
	known, err := catalog.Open(s.Config)
	if err != nil {
		return err
	}
	if in.folder, err = shard.OpenFolder(s.Dir); err != nil {
		return err
	}
	if in.store, err = store.Open(ctx, service.Target(s.Config)); err != nil {
		return err
	}
	defer in.store.Close()
	if err := s.EnterRealTime(s.Config.RT.Insert); err != nil {
		return err
	}
	in.types = newTypeIndex(in.folder, known)
	if err := in.types.scan(); err != nil {
		return err
	}
	go in.types.watch(ctx)
	in.latest = latest.New(in.store, in.types.of)
	if err := in.latest.Serve(ctx, s.Dir); err != nil {
		return err
	}
	if err := s.Ready(); err != nil {
		return err
	}
	go upkeep.Run(ctx, in.store, s.Config.Topics, func(ctx context.Context) func() { return control.AwaitTurn(ctx, s.Dir) })
	draining, stop := service.Draining(ctx, drainLimit)
	defer stop()
	in.follow(ctx, draining, s)
	return nil
}

// follow gives each extent to its shard's loader, across restarts of the journal.
func (in *inserter) follow(ctx, draining context.Context, s *service.Service) {
	loaders := map[uint64]*loader{}
	var running sync.WaitGroup
	for ctx.Err() == nil {
		conn, err := s.Await(ctx, link.Extents)
		if err != nil {
			break
		}
		in.journal.Store(conn)
		// Extents that have already arrived can still be read after this.
		release := context.AfterFunc(ctx, func() { _ = conn.CloseRead() })
		eachExtent(conn, s.Watchdog, func(extents []link.Extent) {
			for _, extent := range extents {
				l := loaders[extent.Shard]
				if l == nil {
					l = newLoader(in, extent.Shard)
					loaders[extent.Shard] = l
					running.Go(func() { l.run(draining) })
				}
				l.extend(extent.End)
			}
		})
		release()
		_ = conn.Close()
	}
	for _, l := range loaders {
		l.finish()
	}
	s.Watchdog.Excuse(running.Wait)
}

// eachExtent handles packets until the connection ends, and feeds the watchdog. The loaders have no say in
// that, since they may wait for the database for any length of time.
func eachExtent(conn *net.UnixConn, watchdog *service.Watchdog, handle func([]link.Extent)) {
	var buffer [link.PerPacket]link.Extent
	for {
		now := rt.Now()
		_ = conn.SetReadDeadline(time.Now().Add(watchdog.Feed(now) - now)) // on a closed connection the read fails too
		extents, err := link.Receive(conn, &buffer)
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		handle(extents)
	}
}

// report tells the journal. One that is away is told when it asks again.
func (in *inserter) report(c link.Commit) { _ = link.Send(in.journal.Load(), c) }
