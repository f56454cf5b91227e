package cyclictest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

const maxJSONBytes = 256 << 20

var (
	intervalOption  = regexp.MustCompile(`\s(?:-i ?|--interval[= ])(\d{1,9})\b`)
	histogramOption = regexp.MustCompile(`\s(-[hH]|--histogram|--histofall)[ =]?[1-9]`)
	realTimeBuild   = regexp.MustCompile(`\bPREEMPT[ _]RT\b`)
)

// document is the file of --json. Two of its keys end in a colon, which a later version may mend.
type document struct {
	Format         string `json:"format"` // ours
	FileVersion    int    `json:"file_version"`
	Command        string `json:"cmdline:"`
	CommandNoColon string `json:"cmdline"`
	Version        string `json:"rt_test_version:"`
	VersionNoColon string `json:"rt_test_version"`
	Start          string `json:"start_time"`
	End            string `json:"end_time"`
	ReturnCode     int    `json:"return_code"`
	System         struct {
		Nodename, Release, Version, Machine string
		Realtime                            int
	} `json:"sysinfo"`
	ThreadCount int                `json:"num_threads"`
	Nanoseconds *int               `json:"resolution_in_ns"`
	Threads     map[int]jsonThread `json:"thread"`
}

type jsonThread struct {
	Histogram        map[int64]int64
	Cycles, Min, Max *int64
	Avg              float64
}

func readJSON(r io.Reader) (*output, error) {
	var doc document
	limited := &io.LimitedReader{R: r, N: maxJSONBytes}
	decoder := json.NewDecoder(limited)
	switch err := decoder.Decode(&doc); {
	case limited.N == 0:
		return nil, fmt.Errorf("its JSON is larger than %d MiB", maxJSONBytes>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%w: its JSON does not end", errCutShort)
	case doc.Format == "rt-bench":
		return nil, errors.New("it is a result already: `rt-bench compare` reads it as it is")
	case err != nil:
		return nil, fmt.Errorf("it is not JSON as cyclictest writes it: %w", result.ExplainJSON(err))
	case doc.Nanoseconds == nil || len(doc.Threads) == 0:
		return nil, errors.New("it is JSON, but not cyclictest's: it lacks resolution_in_ns or thread")
	case doc.FileVersion > 1:
		return nil, fmt.Errorf("its file_version is %d, and only 1 is known", doc.FileVersion)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("something follows its JSON: put each run in a file of its own")
	}
	out := &output{run: doc.run(), unit: time.Microsecond}
	if *doc.Nanoseconds != 0 {
		out.unit = time.Nanosecond
	}
	var err error
	out.threads, err = doc.threads()
	return out, err
}

func (d *document) run() result.Run {
	run := result.Run{
		Program: strings.TrimSpace(program + " " + cmp.Or(d.Version, d.VersionNoColon)),
		Machine: result.Machine{Hostname: d.System.Nodename, Kernel: d.System.Release, KernelVersion: d.System.Version, Architecture: d.System.Machine},
	}
	if d.System.Realtime == 1 || realTimeBuild.MatchString(d.System.Version) {
		run.Machine.Preemption = "rt"
	} else if slices.Contains(strings.Fields(d.System.Version), "PREEMPT") {
		run.Machine.Preemption = "full"
	}
	if start, err := time.Parse(time.RFC1123Z, d.Start); err == nil {
		run.Started = start.UTC()
		if end, err := time.Parse(time.RFC1123Z, d.End); err == nil && end.After(start) {
			run.Setup.Duration = end.Sub(start)
		}
	}
	if d.ReturnCode != 0 {
		run.Notes = append(run.Notes, fmt.Sprintf("cyclictest failed, with the code %d", d.ReturnCode))
	}
	return run
}

func (d *document) threads() ([]thread, error) {
	// A histogram that every sample overflowed is as empty as none.
	hasHistogram := histogramOption.MatchString(d.command()) ||
		slices.ContainsFunc(slices.Collect(maps.Values(d.Threads)), func(t jsonThread) bool { return len(t.Histogram) > 0 })
	var threads []thread
	for i := range max(d.ThreadCount, len(d.Threads)) {
		from := d.Threads[i]
		if from.Cycles == nil || from.Min == nil || from.Max == nil {
			return nil, fmt.Errorf("thread %d lacks its cycles, min or max", i)
		}
		t := thread{count: *from.Cycles, min: *from.Min, max: *from.Max, mean: from.Avg}
		for _, value := range slices.Sorted(maps.Keys(from.Histogram)) {
			if count := from.Histogram[value]; count != 0 {
				t.buckets = append(t.buckets, result.Bucket{value, count})
			}
		}
		if hasHistogram {
			t.overflows = t.count - t.inBuckets()
		}
		if t.overflows < 0 {
			return nil, fmt.Errorf("thread %d has %d cycles, but %d samples in its histogram", i, t.count, t.inBuckets())
		}
		// Without a histogram, each further thread has a longer period.
		if i == 0 || hasHistogram {
			t.period = d.interval()
		}
		threads = append(threads, t)
	}
	return threads, nil
}

func (d *document) command() string { return cmp.Or(d.Command, d.CommandNoColon) }

// interval is 0 unless the command plainly gives one.
func (d *document) interval() time.Duration {
	option := intervalOption.FindStringSubmatch(d.command())
	if option == nil {
		return 0
	}
	microseconds, _ := strconv.Atoi(option[1]) // it is a few digits
	return time.Duration(microseconds) * time.Microsecond
}
