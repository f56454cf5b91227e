package main

import (
	"crypto/md5"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

type counted struct {
	Probe int32 `sqlbus:"key"`
	N     int32
}

// together runs count programs at once.
func together(rig *rigtest.Rig, count int, program func(i int) error) {
	errs := make([]error, count)
	var running sync.WaitGroup
	for i := range count {
		running.Go(func() { errs[i] = program(i) })
	}
	running.Wait()
	rig.Must(errors.Join(errs...))
}

func TestSituationsInWhichRecordersLoseSamples(t *testing.T) {
	rig := rigtest.New(t)
	ctx, bus := t.Context(), rig.Connect()
	early, err := sqlbusrt.NewWriter[counted](bus, "latched", sqlbusrt.TransientLocal())
	rig.Must(err)
	rig.Must(errors.Join(early.Write(counted{1, 10}), early.Write(counted{2, 20})))
	rig.Up("")
	run := subtests(t, rig)

	run("a latched writer that was there first", func(_ *testing.T, rig *rigtest.Rig) {
		rig.Must(early.FlushVisible(ctx))
		rig.Expect("SELECT probe, n FROM latched ORDER BY _seq", "1,10\n2,20")
	})

	run("20 writers at 1 kHz that write at once", func(_ *testing.T, rig *rigtest.Rig) {
		together(rig, 20, func(i int) error {
			own, err := sqlbusrt.Connect(ctx, sqlbusrt.Dir(rig.Dir), sqlbusrt.Domain(rig.Domain))
			if err != nil {
				return err
			}
			defer own.Close()
			w, err := sqlbusrt.NewWriter[counted](own, "crowd")
			for n, start := 0, time.Now(); n < 1000 && err == nil; n++ {
				time.Sleep(time.Until(start.Add(time.Duration(n) * time.Millisecond)))
				err = w.Write(counted{int32(i), int32(n)})
			}
			if err != nil {
				return err
			}
			return w.FlushVisible(ctx)
		})
		rig.Expect("SELECT count(*), count(DISTINCT probe, n), count(DISTINCT _writer) FROM crowd", "20000,20000,20")
	})

	run("500 topics that appear together", func(_ *testing.T, rig *rigtest.Rig) {
		tables := make([]string, 500)
		together(rig, len(tables), func(i int) error {
			tables[i] = fmt.Sprint("SELECT n FROM many_", i)
			w, err := sqlbusrt.NewWriter[counted](bus, fmt.Sprint("many_", i))
			if err != nil {
				return err
			}
			return errors.Join(w.Write(counted{N: int32(i)}), w.FlushVisible(ctx))
		})
		rig.Expect("SELECT count(*), count(DISTINCT n) FROM ("+strings.Join(tables, " UNION ALL ")+") a", "500,500")
	})

	run("the same time and key", func(_ *testing.T, rig *rigtest.Rig) {
		at := time.Unix(1700000000, 0)
		for range 2 {
			w, err := sqlbusrt.NewWriter[counted](bus, "twins")
			rig.Must(err)
			rig.Must(errors.Join(w.WriteAt(counted{1, 1}, at), w.WriteAt(counted{1, 1}, at), w.FlushVisible(ctx)))
		}
		rig.Expect("SELECT count(*), count(DISTINCT _time) FROM twins", "4,1")
	})

	run("4 MiB", func(_ *testing.T, rig *rigtest.Rig) {
		type image struct{ Pixels []byte }
		pixels := make([]byte, 4<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(pixels)
		w, err := sqlbusrt.NewWriter[image](bus, "image")
		rig.Must(err)
		rig.Must(errors.Join(w.Write(image{pixels}), w.FlushVisible(ctx)))
		rig.Expect("SELECT md5(pixels) FROM image", fmt.Sprintf("%x", md5.Sum(pixels)))
	})

	rig.Expect("SELECT count(*) FROM sqlbus_gaps", "0")
}
