package samplefile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func eachRow(t testing.TB, in io.Reader, visit func(Row)) {
	t.Helper()
	r, err := NewReader(in, "samples", Options{})
	for err == nil {
		var row Row
		if row, err = r.Next(); err == nil {
			visit(row)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
}

func publicFile(t *testing.T, name string) *os.File {
	path := filepath.Join("..", "..", "..", "shared", "data", "csv", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the public sample files are not beside the repository: %v", err)
	}
	return openFile(t, path)
}

func TestMachineTemperatures(t *testing.T) {
	rows, sum, times := 0, 0.0, map[time.Time]bool{}
	eachRow(t, publicFile(t, "nab_machine_temperature.csv"), func(row Row) {
		rows, sum, times[row.Time] = rows+1, sum+row.Values[1].Float, true
	})
	if mean := sum / float64(rows); rows != 22695 || len(times) != 22683 || math.Abs(mean-85.9265) > 5e-5 {
		t.Errorf("%d rows at %d times with the mean %v", rows, len(times), mean)
	}
}

func TestLoggerExport(t *testing.T) {
	var times []time.Time
	eachRow(t, publicFile(t, "hobo_u23.csv"), func(row Row) { times = append(times, row.Time) })
	if len(times) != 1000 {
		t.Fatalf("%d rows", len(times))
	}
	for i, got := range times {
		if want := time.Date(2017, 1, 13, 9+i, 0, 0, 0, time.UTC); !got.Equal(want) {
			t.Fatalf("row %d is at %v, want %v", i, got, want)
		}
	}
}

func TestSensorNetwork(t *testing.T) {
	counts := map[int64]int{}
	eachRow(t, publicFile(t, "wsn_multihop.csv"), func(row Row) {
		if counts[row.Values[1].Int]++; !row.Time.IsZero() {
			t.Fatalf("line %d has a time", row.Line)
		}
	})
	if got := fmt.Sprint(counts); got != "map[1:4690 2:4690 3:4690 4:4690]" {
		t.Error(got)
	}
}

func BenchmarkFile(b *testing.B) {
	const rows = 200000
	for name, text := range map[string]string{
		"numbers": "seq,probe,celsius\n" + strings.Repeat("123456,7,21.53\n", rows),
		"times":   "time,value\n" + strings.Repeat("2024-01-31 10:00:00,73.96732207\n", rows),
		"jsonl":   strings.Repeat(`{"seq":123456,"probe":7,"celsius":21.53}`+"\n", rows),
	} {
		b.Run(name, func(b *testing.B) {
			path := fileWith(b, text).Name()
			for b.Loop() {
				eachRow(b, openFile(b, path), func(Row) {})
			}
			b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
