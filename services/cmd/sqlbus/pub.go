package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/samplefile"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

const (
	logEvery            = 10 * time.Second
	patience            = 6 * time.Second // before a long wait is explained
	flushAfterInterrupt = 3 * time.Second
)

func pubCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "pub TOPIC [FILE]", Short: "Publish CSV or JSON Lines, and wait until it is recorded", Args: cli.Args(1, 2),
		Example: "  sqlbus pub machine temperatures.csv\n  ./sensor.py | sqlbus pub wind --key probe",
	}
	var options samplefile.Options
	c.Flags().StringArrayVar(&options.Keys, "key", nil, "a `column` that is part of the key; may be repeated")
	c.Flags().StringVar(&options.Time, "time", "", "the `column` with the source time, or none (default: the first that holds times)")
	c.Flags().StringVar(&options.TimeFormat, "time-format", "", "the `order` of dates (dmy, mdy, ymd) or the unit of numbers (s, ms, us, ns), where the file leaves doubt")
	c.Flags().StringVar(&options.Decimal, "decimal", "", "the decimal `mark` (point, comma), where the file leaves doubt")
	c.Flags().StringVar(&options.Zone, "zone", "", "the `offset` from UTC, such as +01:00, of times written without one (default: the header's, or UTC)")
	c.Flags().StringVar(&options.Encoding, "encoding", "", "the `name` of the code page, such as windows-1252, of a file that is not Unicode")
	c.Flags().IntVar(&options.Skip, "skip", 0, "pass over this many `lines` at the top")
	c.Flags().StringSliceVar(&options.Columns, "columns", nil, "the `names` of the columns, separated by commas, for a file without a header")
	c.Flags().BoolVar(&options.Pad, "pad", false, "take rows that end early, with NULL for their missing cells")
	c.Flags().StringArrayVar(&options.Texts, "text", nil, "a `column` to keep as it is written; may be repeated")
	rate := c.Flags().Float64("rate", 0, "rows a second (default: as fast as they are taken)")
	c.RunE = func(c *cobra.Command, args []string) error {
		if *rate < 0 || math.IsNaN(*rate) {
			return fmt.Errorf("--rate %v: it must be positive", *rate)
		}
		p := &publisher{spec: bus.Spec{Topic: args[0], Traits: wire.Lossless}, rate: *rate}
		config, err := flags.Config()
		if err := errors.Join(err, p.spec.Check()); err != nil {
			return err
		}
		if info, err := os.Stat(args[0]); len(args) == 1 && err == nil && info.Mode().IsRegular() && filepath.Ext(args[0]) != "" {
			return fmt.Errorf("%s is a file, and the topic comes first: sqlbus pub TOPIC %[1]s", args[0])
		}
		file, name := os.Stdin, "standard input"
		if len(args) == 2 && args[1] != "-" {
			if file, err = os.Open(args[1]); err != nil {
				return err
			}
			defer file.Close()
			name = args[1]
		}
		if p.bus, err = bus.Join(c.Context(), config, bus.Options{}); err != nil {
			return err
		}
		defer p.bus.Close()
		p.progress = &progressMeter{out: os.Stderr, terminal: term.IsTerminal(int(os.Stderr.Fd())), name: name, logged: time.Now()}
		options.Progress = func(checking bool, done, size int64) error {
			if p.progress.show(time.Now(), checking, done, size); checking {
				return context.Cause(c.Context())
			}
			return nil
		}
		rows, err := samplefile.NewReader(cli.Input(c.Context(), file), name, options)
		if p.progress.clear(); err != nil {
			return fmt.Errorf("%w; nothing was published", err)
		}
		return p.publishAll(c.Context(), rows)
	}
	return c
}

// publisher writes rows losslessly, with a new writer whenever their type changes.
type publisher struct {
	bus      *bus.Bus
	spec     bus.Spec
	rate     float64
	progress *progressMeter

	writer  *bus.Writer
	layout  *cdr.Layout
	payload []byte

	started  time.Time
	written  int64
	recorded int64 // by the writers before this one
}

func (p *publisher) publishAll(ctx context.Context, rows *samplefile.Reader) error {
	var err error
	for err == nil {
		var row samplefile.Row
		if row, err = rows.Next(); err == nil {
			err = p.publish(ctx, &row)
		}
	}
	if p.progress.clear(); errors.Is(err, io.EOF) {
		err = nil
	}
	// What was read before a bad row or an interrupt is still recorded.
	flushing, stop := service.Draining(ctx, flushAfterInterrupt)
	defer stop()
	switch err = cmp.Or(err, p.finishWriter(flushing, err)); {
	case errors.Is(err, bus.ErrLost):
		return err
	case err != nil && p.recorded < p.written:
		return fmt.Errorf("%w; %d rows were published, and at least %d rows were recorded", err, p.written, p.recorded)
	case err != nil:
		return fmt.Errorf("%w; %d rows were recorded", err, p.recorded)
	}
	fmt.Fprintf(os.Stderr, "recorded %d rows\n", p.recorded)
	return nil
}

func (p *publisher) publish(ctx context.Context, row *samplefile.Row) (err error) {
	if row.Type != p.spec.Type {
		if err := p.startWriter(ctx, row.Type); err != nil {
			return err
		}
	}
	sourceTime := int64(bus.Now)
	if !row.Time.IsZero() {
		sourceTime, err = bus.SourceTime(row.Time)
	}
	if err == nil {
		p.payload, err = p.layout.Append(p.payload[:0], row.Values)
	}
	if err == nil {
		err = p.pace(ctx)
	}
	if err == nil {
		err = p.writer.Write(ctx, sourceTime, p.payload)
	}
	if err != nil {
		return fmt.Errorf("line %d: %w", row.Line, err)
	}
	p.written++
	return nil
}

func (p *publisher) pace(ctx context.Context) error {
	if p.written == 0 {
		p.started = time.Now()
	}
	if p.rate > 0 {
		if early := time.Duration(float64(p.written)/p.rate*1e9) - time.Since(p.started); early > 0 {
			select {
			case <-ctx.Done():
			case <-time.After(early):
			}
		}
	}
	return context.Cause(ctx)
}

func (p *publisher) startWriter(ctx context.Context, t *types.Type) (err error) {
	if err := p.finishWriter(ctx, nil); err != nil {
		return err
	}
	p.spec.Type = t
	if p.layout, err = cdr.Flatten(t); err != nil {
		return err
	}
	if p.writer, err = p.bus.NewWriter(p.spec); err != nil {
		return err
	}
	if err := p.bus.Settle(ctx); err != nil {
		return err
	}
	switch s := p.writer.Status(); {
	case s.Recorders > 0:
	case s.Strangers > 0: // it would store the rows without our knowing, and a second try would double them
		return p.writer.NoRecorder()
	default:
		p.progress.clear()
		fmt.Fprintln(os.Stderr, "no recorder takes the topic yet; rows are kept for one that starts")
	}
	return nil
}

// finishWriter waits for the writer's rows, unless the cause of its end says that waiting is in vain.
func (p *publisher) finishWriter(ctx context.Context, cause error) (err error) {
	if p.writer == nil {
		return nil
	}
	if !errors.Is(cause, bus.ErrNoRecorder) && !errors.Is(cause, bus.ErrBlocked) {
		waiting, stop := context.WithCancel(ctx)
		go explainWait(waiting, p.writer)
		err = p.writer.FlushVisible(ctx)
		stop()
	}
	status := p.writer.Status()
	if p.recorded += status.Durable; err == nil && cause == nil && status.Visible < status.Durable {
		fmt.Fprintln(os.Stderr, "the rows are durable, and go into their table once the database is back")
	}
	p.writer.Close()
	p.writer = nil
	return err
}

// explainWait reports until ctx ends, and only what is new.
func explainWait(ctx context.Context, w *bus.Writer) {
	var last string
	for pause := patience; ; pause = logEvery {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		s := w.Status()
		if report := fmt.Sprintf("waiting for the recorder: %d rows are durable, and %d of them in the table", s.Durable, s.Visible); report != last {
			last = report
			fmt.Fprintln(os.Stderr, report)
		}
	}
}
