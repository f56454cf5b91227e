package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/services/catalog"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

const timeLayout = "2006-01-02 15:04:05.000000"

func subCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "sub TOPIC", Short: "Print live samples", Args: cli.Args(1, 1),
		Example: "  sqlbus sub temperature --count 10 --format jsonl",
	}
	count := c.Flags().Uint64("count", 0, "stop after this many samples (default: run until interrupted)")
	bestEffort := c.Flags().Bool("best-effort", false, "drop samples rather than hold a writer up when the output is slow")
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		config, err := flags.Config()
		if err != nil {
			return err
		}
		known, err := catalog.Load(config.Record.IDL)
		if err != nil {
			return err
		}
		b, err := bus.Join(c.Context(), config, bus.Options{})
		if err != nil {
			return err
		}
		defer b.Close()
		reader, err := b.Follow(args[0], *bestEffort)
		if err != nil {
			return err
		}
		w := &watcher{reader: reader, known: known, w: c.OutOrStdout(), format: *format, views: map[typeID]*view{}}
		err = w.watch(c.Context(), *count)
		if lost := reader.Stats().Lost; lost > 0 {
			fmt.Fprintf(os.Stderr, "%d samples were lost\n", lost)
		}
		return err
	}
	return c
}

type typeID struct{ name, idl string }

// view is how samples of one type are printed. Without a decoder they are shown as bytes.
type view struct {
	columns []render.Column
	leaves  []cdr.Leaf
	decoder *cdr.Decoder
}

type watcher struct {
	reader *bus.Reader
	known  catalog.Catalog
	w      io.Writer
	format render.Format

	views   map[typeID]*view
	columns []render.Column
	out     *render.Writer
	cells   [][]byte
	buffers [][]byte
}

func (w *watcher) watch(ctx context.Context, count uint64) (err error) {
	defer func() {
		if w.out != nil {
			err = errors.Join(err, w.out.Close())
		}
	}()
	var sample bus.Received
	for printed := uint64(0); count == 0 || printed < count; printed++ {
		// The sample is copied so that a slow terminal does not keep the bus locked.
		err := w.reader.Take(ctx, func(r *bus.Received) error {
			sample.Meta, sample.Payload = r.Meta, append(sample.Payload[:0], r.Payload...)
			return nil
		})
		if ctx.Err() != nil {
			return nil
		}
		if err == nil {
			err = w.print(&sample)
		}
		if err == nil && w.out != nil && w.reader.Stats().Queued == 0 {
			err = w.out.Flush()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *watcher) viewOf(writer *wire.Endpoint) *view {
	id := typeID{writer.TypeName, writer.IDL}
	if v := w.views[id]; v != nil {
		return v
	}
	v := &view{}
	if layout, err := w.known.Layout(writer.Topic, writer.TypeName, writer.IDL); err != nil {
		slog.Warn("showing samples undecoded", "why", err)
		v.columns = []render.Column{{Name: "_payload", Class: render.Binary}}
	} else {
		v.leaves, v.decoder = layout.Leaves, layout.NewDecoder()
		for _, leaf := range v.leaves {
			v.columns = append(v.columns, render.LeafColumn(leaf))
		}
	}
	v.columns = append(v.columns, render.Column{Name: "_time"}, render.Column{Name: "_seq", Class: render.Number})
	w.views[id] = v
	return v
}

func (w *watcher) print(sample *bus.Received) error {
	v := w.viewOf(sample.Meta.Writer)
	if err := w.show(v.columns); err != nil {
		return err
	}
	if v.decoder == nil {
		w.cells[0] = sample.Payload
	} else {
		values, err := v.decoder.Decode(sample.Payload)
		if err != nil {
			slog.Warn("passing over a sample", "writer", sample.Meta.Writer.GUID, "seq", sample.Meta.Seq, "why", err)
			return nil
		}
		for i, value := range values {
			if w.cells[i] = nil; !value.Null {
				w.buffers[i] = render.AppendValue(w.buffers[i][:0], v.leaves[i], value)
				w.cells[i] = w.buffers[i]
			}
		}
	}
	last := len(w.cells) - 1
	w.cells[last-1] = time.Unix(0, sample.Meta.Time).UTC().AppendFormat(w.buffers[last-1][:0], timeLayout)
	w.cells[last] = strconv.AppendInt(w.buffers[last][:0], sample.Meta.Seq, 10)
	return w.out.Row(w.cells)
}

// show starts a new heading when the columns have changed.
func (w *watcher) show(columns []render.Column) (err error) {
	if slices.Equal(columns, w.columns) {
		return nil
	}
	if w.out != nil {
		err = w.out.Close()
	}
	w.columns, w.out = columns, render.New(w.w, w.format, columns)
	w.cells, w.buffers = make([][]byte, len(columns)), make([][]byte, len(columns))
	for i := range w.buffers {
		w.buffers[i] = make([]byte, 0, len(timeLayout))
	}
	return err
}
