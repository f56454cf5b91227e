package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

const (
	timeLayout  = "2006-01-02 15:04:05.000000"
	silenceHint = 3 * time.Second
)

func subCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "sub TOPIC", Short: "Print a topic's live samples, or its events", Args: cli.Args(1, 1),
		Example: "  sqlbus sub temperature --count 10 --format jsonl\n  sqlbus sub overheated --after 0\n  sqlbus sub " + sqlbusrt.Alarms,
	}
	count := c.Flags().Uint64("count", 0, "stop after this many samples or events (default: run until interrupted)")
	bestEffort := c.Flags().Bool("best-effort", false, "drop samples rather than hold a writer up when the output is slow")
	after := c.Flags().Int64("after", sqlbusrt.FromNow, "print only events, from the one after this `id` on; 0 gives all that are kept")
	node := c.Flags().String("node", "", "the `name` of the recorder whose events to print, when there are several")
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, args []string) (err error) {
		ctx, stop := context.WithCancel(c.Context())
		defer stop()
		client, err := flags.Connect(ctx, sqlbusrt.Node(*node))
		if err != nil {
			return err
		}
		defer client.Close()
		w := &watcher{w: c.OutOrStdout(), format: *format, left: *count, stop: stop}
		if c.Flags().Changed("after") || args[0] == sqlbusrt.Alarms {
			err = w.watchEvents(ctx, client, args[0], *after)
		} else {
			go w.alsoWatchEvents(ctx, client, args[0])
			err = w.watchSamples(ctx, flags, args[0], *bestEffort)
		}
		if ctx.Err() != nil {
			err = nil
		}
		stop()
		return errors.Join(err, w.close())
	}
	return c
}

type watcher struct {
	w      io.Writer
	format render.Format
	stop   func()

	mu      sync.Mutex
	left    uint64 // to print; 0 for no limit
	done    bool
	columns []render.Column
	out     *render.Writer
	cells   [][]byte
	buffers [][]byte
}

func (w *watcher) watchSamples(ctx context.Context, flags *cli.Flags, topic string, bestEffort bool) error {
	config, err := flags.Config()
	if err != nil {
		return err
	}
	b, err := bus.Join(ctx, config, bus.Options{})
	if err != nil {
		return err
	}
	defer b.Close()
	views, err := newViews(b, config)
	if err != nil {
		return err
	}
	reader, err := b.Follow(topic, bestEffort, views.ask)
	if err != nil {
		return err
	}
	defer time.AfterFunc(silenceHint, func() { w.explainSilence(config, topic) }).Stop()
	var sample bus.Received
	for err == nil {
		// The sample is copied so that a slow terminal does not keep the bus locked.
		err = reader.Take(ctx, func(r *bus.Received) error {
			sample.Meta, sample.Payload = r.Meta, append(sample.Payload[:0], r.Payload...)
			return nil
		})
		if err == nil {
			v := views.of(ctx, sample.Meta.Writer)
			err = w.output(v.columns, reader.Stats().Queued == 0, func() bool { return w.fill(v, &sample) })
		}
	}
	if lost := reader.Stats().Lost; lost > 0 {
		fmt.Fprintf(os.Stderr, "%d samples were lost\n", lost)
	}
	return err
}

func (w *watcher) explainSilence(config *configs.Config, topic string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if place := cmp.Or(config.Bus.Interface, "loopback (no --interface is named)"); w.out == nil {
		fmt.Fprintf(os.Stderr, "nothing yet on %q, in domain %d on %s; `sqlbus topics` may say why\n", topic, config.Bus.Domain, place)
	}
}

// output prints the cells that fill sets, unless it reports false.
func (w *watcher) output(columns []render.Column, flush bool, fill func() bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done {
		return nil
	}
	err := w.show(columns)
	if err == nil && fill() {
		err = w.out.Row(w.cells)
		if w.done, w.left = w.left == 1, max(w.left, 1)-1; w.done {
			w.stop()
		}
	}
	if err == nil && flush {
		err = w.out.Flush()
	}
	return err
}

func (w *watcher) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done = true; w.out == nil {
		return nil
	}
	return w.out.Close()
}

func (w *watcher) fill(v *view, sample *bus.Received) bool {
	if v.decoder == nil {
		w.cells[0] = sample.Payload
	} else {
		values, err := v.decoder.Decode(sample.Payload)
		if err != nil {
			slog.Warn("passing over a sample", "writer", sample.Meta.Writer.GUID, "seq", sample.Meta.Seq, "why", err)
			return false
		}
		for i, value := range values {
			if w.cells[i] = nil; !value.Null {
				w.buffers[i] = render.AppendValue(w.buffers[i][:0], v.leaves[i], value)
				w.cells[i] = w.buffers[i]
			}
		}
	}
	last := len(w.cells) - 1
	w.cells[last-1] = time.Unix(0, v.stamp.Time(sample.Payload, sample.Meta.Time)).UTC().AppendFormat(w.buffers[last-1][:0], timeLayout)
	w.cells[last] = strconv.AppendInt(w.buffers[last][:0], sample.Meta.Seq, 10)
	return true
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
