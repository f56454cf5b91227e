package bench

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

func TestMain(m *testing.M) { rigtest.Main(m) }

type measurement struct {
	Count, Lost int64
	PerSecond   float64 `json:"per_second"`
	P50         float64 `json:"p50_ns"`
	P99         float64 `json:"p99_ns"`
	CPU         float64 `json:"cpu_percent"`
}

func rtBench(rig *rigtest.Rig, args ...string) *rigtest.Process {
	return rig.Start("rt-bench", append(args, "--format", "jsonl")...)
}

func resultOf(rig *rigtest.Rig, p *rigtest.Process) (m measurement) {
	rig.T.Helper()
	rig.Must(json.Unmarshal([]byte(p.Output()), &m))
	return m
}

func stopped(p *rigtest.Process) *rigtest.Process {
	_ = p.Stop() // Output reports it
	return p
}

// numbers returns what the pattern's group matches in ddsperf's output.
func numbers(output, pattern string) (found []float64) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(output, -1) {
		n, _ := strconv.ParseFloat(match[1], 64) // the patterns take digits only
		found = append(found, n)
	}
	return found
}

func expectCount(t *testing.T, what string, counts []float64, least float64) {
	t.Helper()
	if len(counts) == 0 || counts[len(counts)-1] < least {
		t.Errorf("%s: %v, want at least %v", what, counts, least)
	}
}

func TestPingAndPongWithCyclone(t *testing.T) {
	for _, size := range []string{"64", "65536"} {
		t.Run(size, func(t *testing.T) {
			ours, theirs := rigtest.Pair(t)
			pong := rtBench(ours, "pong")
			output := theirs.Run("ddsperf", "-D2", "-Qminmatch:1", "ping", "size", size)
			expectCount(t, "ddsperf's round trips in a second", numbers(output, `cnt (\d+)`), 10)
			if m := resultOf(ours, stopped(pong)); m.Count < 10 {
				t.Errorf("rt-bench pong: %+v", m)
			}
			cyclone := theirs.Start("ddsperf", "-D60", "pong")
			if m := resultOf(ours, rtBench(ours, "ping", "--duration", "500ms", "--size", size)); m.Count < 10 || m.Lost != 0 || m.P50 == 0 {
				t.Errorf("rt-bench ping: %+v", m)
			}
			stopped(cyclone).Output()
		})
	}
}

func TestStreamsWithCyclone(t *testing.T) {
	for _, size := range []string{"64", "65536"} {
		t.Run(size, func(t *testing.T) {
			ours, theirs := rigtest.Pair(t)
			cyclone := theirs.Start("ddsperf", "-D60", "-1", "sub")
			sent := resultOf(ours, rtBench(ours, "pub", "--duration", "500ms", "--size", size))
			cyclone.Await(fmt.Sprintf("total %d lost 0 ", sent.Count))
			stopped(cyclone).Output()

			sub := rtBench(ours, "sub")
			theirs.Run("ddsperf", "-D1", "-Qminmatch:1", "-Qinitwait:20", "pub", "size", size)
			if m := resultOf(ours, stopped(sub)); m.Count < 100 {
				t.Errorf("rt-bench sub: %+v", m)
			}
		})
	}
}

const holesQuery = "SELECT max(seq) - min(seq) + 1 - count(DISTINCT seq), count(*) - count(DISTINCT seq), count(*) > 100 FROM DDSPerfRDataKS"

// awaitRecording waits until the journal has nothing that is not in the database.
func awaitRecording(rig *rigtest.Rig) {
	rig.T.Helper()
	caughtUp := regexp.MustCompile(`DDSPerfRDataKS,DDSPerfRDataKS,\d+,0,`)
	rig.Eventually("the recording", func() bool { return caughtUp.MatchString(rig.Run("sqlbus", "status", "topics", "--format", "csv")) })
}

func TestCycloneIsRecordedWithoutAHole(t *testing.T) {
	for _, c := range []struct{ port, size, rate string }{{"raw", "64", "50kHz"}, {"raw", "65536", "200Hz"}, {"udp", "65536", "200Hz"}} {
		t.Run(c.port+" "+c.size, func(t *testing.T) {
			recorder, sensor := rigtest.Pair(t)
			recorder.Up(fmt.Sprintf("[ingest]\nport = '%s'\n", c.port))
			neighbour := recorder.Start("ddsperf", "-D60", "sub")
			sensor.Run("ddsperf", "-D2", "pub", c.rate, "size", c.size)
			awaitRecording(recorder)
			sensor.Expect(holesQuery, "0,0,1")
			sensor.Expect("SELECT DISTINCT length(baggage) + 12 FROM DDSPerfRDataKS", c.size)
			output := stopped(neighbour).Output()
			if expectCount(t, "samples at a Cyclone subscriber on the recorder's host", numbers(output, `total (\d+) lost 0 `), 100); t.Failed() {
				t.Log(output)
			}
		})
	}
}

func TestCycloneSensorOnTheRecordersHost(t *testing.T) {
	recorder, other := rigtest.Pair(t)
	recorder.Up("[ingest]\nport = 'raw'\n")
	subscriber, watcher := other.Start("ddsperf", "-D60", "sub"), other.Start("sqlbus", "sub", "DDSPerfRDataKS", "--count", "5", "--format", "csv")
	recorder.Run("ddsperf", "-D2", "pub", "1kHz", "size", "20000")
	awaitRecording(recorder)
	other.Expect(holesQuery, "0,0,1")
	expectCount(t, "samples at a Cyclone subscriber", numbers(stopped(subscriber).Output(), `total (\d+) lost 0 `), 100)
	if !strings.HasPrefix(watcher.Output(), "seq,keyval,baggage,") {
		t.Errorf("sqlbus sub printed %.100s", watcher.Stdout())
	}
}

func TestTsharkFindsNoMalformedFrame(t *testing.T) {
	recorder, sensor := rigtest.Pair(t)
	// A veth link would otherwise carry a segmented send as one long frame, which no real wire does.
	for _, rig := range []*rigtest.Rig{recorder, sensor} {
		rig.Run("ethtool", "-K", rig.Host.Interface, "tx-udp-segmentation", "off", "gso", "off")
	}
	capture := filepath.Join(t.TempDir(), "bus.pcapng")
	dumping := recorder.Start("dumpcap", "-i", recorder.Host.Interface, "-f", "udp", "-B", "64", "-w", capture)
	dumping.Await("File:")
	up := recorder.Up("")
	cyclone := recorder.Start("ddsperf", "-D60", "pong")
	sensor.Pipe("a,b\n"+strings.Repeat("1,x\n", 500)+"2,"+strings.Repeat("y", 70001)+"\n", "sqlbus", "pub", "t")
	sensor.Query("SELECT * FROM t")
	sensor.Run("rt-bench", "ping", "--duration", "10ms")
	stopped(cyclone).Output()
	sensor.Must(up.Stop())
	stopped(dumping).Output()

	const ours = "rtps.vendorId == 0x0000"
	if bad := sensor.Run("tshark", "-n", "-r", capture, "-Y", ours+" && (_ws.malformed || _ws.expert.severity >= warning)"); bad != "" {
		t.Errorf("tshark objects to:\n%.2000s", bad)
	}
	kinds := sensor.Run("tshark", "-n", "-r", capture, "-Y", ours, "-T", "fields", "-e", "rtps.sm.id")
	for _, kind := range []string{"0x06", "0x07", "0x08", "0x09", "0x0e", "0x15", "0x16", "0xb5"} {
		if !strings.Contains(kinds, kind) {
			t.Errorf("the capture has no submessage %s of ours", kind)
		}
	}
}
