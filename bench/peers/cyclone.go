package peers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/perf"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
)

// LongestPingPeriod gives ddsperf a few round trips in each of its reports.
const LongestPingPeriod = 250 * time.Millisecond

// Cyclone keeps its defaults, but for whom it talks to.
const cycloneConfig = `CYCLONEDDS_URI=<General><Interfaces><NetworkInterface address="%s"/></Interfaces><AllowMulticast>false</AllowMulticast></General>` +
	`<Discovery><ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="%s"/></Peers></Discovery>`

var (
	tripsLine  = regexp.MustCompile(`mean ([\d.]+)us min ([\d.]+)us 50% ([\d.]+)us .* 99% ([\d.]+)us max ([\d.]+)us cnt (\d+)`)
	streamLine = regexp.MustCompile(`total (\d+) lost (\d+) `)
)

// numbers returns the pattern's groups, or nil if the line is another one.
func numbers(pattern *regexp.Regexp, line string) (found []float64) {
	if match := pattern.FindStringSubmatch(line); match != nil {
		for _, text := range match[1:] {
			n, _ := strconv.ParseFloat(text, 64) // the patterns take digits only
			found = append(found, n)
		}
	}
	return found
}

// wholeSeconds is a round's length for ddsperf, which reports only at the end of each second.
func wholeSeconds(s *worker.Session) time.Duration {
	return max(s.Duration.Round(time.Second), time.Second)
}

func ddsperf(ctx context.Context, s *worker.Session, each func(line string), args ...string) error {
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	// A child inherits the CPU and the priority, but not the lock.
	s.Outcome.Grant.MemoryLocked, s.Busy = false, wholeSeconds(s)
	command := append([]string{"ddsperf", fmt.Sprint("-i", s.Domain)}, args...)
	return follow(ctx, s, command, []string{fmt.Sprintf(cycloneConfig, s.Self, s.Other)}, each)
}

// active are the arguments of an end that waits for the other one, and then runs for so long.
func active(s *worker.Session, length time.Duration, mode ...string) []string {
	limits := []string{"-Qminmatch:1", fmt.Sprint("-Qinitwait:", startLimit.Seconds()), fmt.Sprint("-D", length.Seconds())}
	return append(append(limits, mode...), "size", strconv.Itoa(s.Size))
}

// CyclonePing is the peer of role.Ping.
func CyclonePing(ctx context.Context, s *worker.Session) error {
	m := &result.Measurement{
		Name: s.Name, Period: s.Period,
		Note: "ddsperf times from the actual send and prints no histogram, so p50 and p99 are the medians of each second's",
	}
	if s.Wait == perf.Poll {
		m.Note += "; it cannot poll"
	}
	// Back to back, its first ping is lost, and it waits a second for the answer.
	mode, length := []string{"ping"}, wholeSeconds(s)+time.Second
	if s.Period > 0 {
		length = wholeSeconds(s)
		m.Name, m.Kind, mode = s.Name+"/flight", result.Stage, append(mode, fmt.Sprintf("%fHz", 1/s.Period.Seconds()))
	}
	var p50s, p99s []time.Duration
	err := ddsperf(ctx, s, func(line string) {
		if n := numbers(tripsLine, line); n != nil {
			// ddsperf prints half of the round trip.
			trip := func(i int) time.Duration { return time.Duration(math.Round(2000 * n[i])) }
			m.Append(&result.Measurement{Count: int64(n[5]), Latency: &result.Latency{Mean: trip(0), Min: trip(1), Max: trip(4)}})
			p50s, p99s = append(p50s, trip(2)), append(p99s, trip(3))
		}
	}, active(s, length, mode...)...)
	if m.Latency == nil {
		return cmp.Or(err, errors.New("ddsperf reported no round trip"))
	}
	m.P50, m.P99, s.Busy = result.Median(p50s), result.Median(p99s), time.Duration(len(p50s))*time.Second
	s.Outcome.Measurements = append(s.Outcome.Measurements, m)
	return err
}

// CycloneEcho answers CyclonePing.
func CycloneEcho(ctx context.Context, s *worker.Session) error {
	return ddsperf(ctx, s, func(string) {}, "pong")
}

// CyclonePublish is the peer of role.Publish.
func CyclonePublish(ctx context.Context, s *worker.Session) error {
	return ddsperf(ctx, s, func(string) {}, active(s, wholeSeconds(s), "pub")...)
}

// CycloneSubscribe measures the rate of CyclonePublish.
func CycloneSubscribe(ctx context.Context, s *worker.Session) error {
	// It outlives ctx by one report, which has the last samples.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(1500*time.Millisecond, stop) })()
	var total, lost int64
	err := ddsperf(running, s, func(line string) {
		if n := numbers(streamLine, line); n != nil {
			if total, lost = int64(n[0]), int64(n[1]); ctx.Err() != nil {
				stop()
			}
		}
	}, "-1", "sub")
	m := result.Rate(s.Name, total, wholeSeconds(s))
	m.Lost, s.Outcome.Measurements = lost, append(s.Outcome.Measurements, m)
	return err
}
