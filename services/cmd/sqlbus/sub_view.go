package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/netio/xtypes"
	"github.com/sqlbusrt/sqlbusrt/services/catalog"
	"github.com/sqlbusrt/sqlbusrt/services/render"
	"github.com/sqlbusrt/sqlbusrt/services/stamp"
)

const tendLookupsEvery = 250 * time.Millisecond

type typeID struct{ name, idl, information string }

// view is how samples of one type are printed. Without a decoder they are shown as bytes.
type view struct {
	columns []render.Column
	leaves  []cdr.Leaf
	decoder *cdr.Decoder
	stamp   *stamp.Reader
}

// views finds each writer's type as the recorder does.
type views struct {
	bus    *bus.Bus
	topics configs.Topics
	known  *catalog.Catalog
	byType map[typeID]*view

	// These are guarded by the bus's lock.
	client  *xtypes.Client
	asking  map[string]bool
	learned map[string]string
}

func newViews(b *bus.Bus, config *configs.Config) (v *views, err error) {
	v = &views{bus: b, topics: config.Topics, byType: map[typeID]*view{}, asking: map[string]bool{}, learned: map[string]string{}}
	b.Do(func(p *rtps.Participant) {
		v.client = xtypes.NewClient(p, func(id string, t *types.Type, err error) {
			if delete(v.asking, id); err != nil {
				slog.Warn("cannot learn a type from its writer", "why", err)
			} else {
				v.learned[id] = idl.Format(t)
			}
		})
	})
	v.known, err = catalog.Open(config)
	return v, err
}

func (v *views) ask(writer *rtps.Remote) {
	if id := xtypes.TypeID(writer.Endpoint); id != "" && v.learned[id] == "" {
		v.asking[id] = true
		v.client.Ask(writer)
	}
}

// told returns the IDL that the writer gives, once a lookup has ended.
func (v *views) told(ctx context.Context, writer *wire.Endpoint) (text string) {
	id := xtypes.TypeID(writer)
	for errors.Is(v.bus.Await(ctx, tendLookupsEvery, func() bool { return !v.asking[id] }), bus.ErrTimeout) {
		v.bus.Do(func(*rtps.Participant) { v.client.Tend(time.Now()) })
	}
	v.bus.Do(func(*rtps.Participant) { text = v.learned[id] })
	return text + writer.IDL
}

func (v *views) of(ctx context.Context, writer *wire.Endpoint) *view {
	id := typeID{writer.TypeName, writer.IDL, writer.TypeInformation}
	if known := v.byType[id]; known != nil {
		return known
	}
	made := &view{}
	if layout, err := v.known.Layout(writer.TypeName, v.told(ctx, writer)); err != nil {
		slog.Warn("showing samples undecoded", "why", err)
		made.columns = []render.Column{{Name: "_payload", Class: render.Binary}}
	} else {
		made.leaves, made.decoder = layout.Leaves, layout.NewDecoder()
		for _, leaf := range made.leaves {
			made.columns = append(made.columns, render.LeafColumn(leaf))
		}
		made.stamp, _ = stamp.New(layout, v.topics.For(writer.Topic).Time) // the recorder reports a wrong setting
	}
	made.columns = append(made.columns, render.Column{Name: "_time"}, render.Column{Name: "_seq", Class: render.Number})
	v.byType[id] = made
	return made
}
