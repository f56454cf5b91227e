// Command sensor publishes the readings of three simulated temperature probes, 100 times a second, until it
// is interrupted.
package main

import (
	"context"
	"log"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
)

// Reading becomes the columns of the table temperature.
type Reading struct {
	Probe   int32 `sqlbus:"key"`
	Celsius float64
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	bus, err := sqlbusrt.Connect(ctx)
	if err != nil {
		return err
	}
	defer bus.Close()
	w, err := sqlbusrt.NewWriter[Reading](bus, "temperature")
	if err != nil {
		return err
	}
	for start, tick := time.Now(), time.Tick(10*time.Millisecond); ctx.Err() == nil; <-tick {
		for probe := range int32(3) {
			celsius := (2000 + 100*float64(probe) + math.Round(200*math.Sin(time.Since(start).Seconds()))) / 100
			if err := w.Write(Reading{Probe: probe + 1, Celsius: celsius}); err != nil {
				return err
			}
		}
	}
	return w.Flush(context.Background())
}
