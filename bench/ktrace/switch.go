package ktrace

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// Switch stops a trace from a time-critical loop.
type Switch struct {
	marker, on *os.File
}

// Open prepares to stop the trace in a Trace's Dir.
func Open(dir string) (*Switch, error) {
	marker, err := os.OpenFile(filepath.Join(dir, "trace_marker"), os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	on, err := os.OpenFile(filepath.Join(dir, "tracing_on"), os.O_WRONLY, 0)
	if err != nil {
		return nil, errors.Join(err, marker.Close())
	}
	return &Switch{marker, on}, nil
}

// Stop marks the outlier in the trace and stops it. If it was stopped already, by any process, Stop changes
// nothing and returns false.
func (s *Switch) Stop(name string, latency time.Duration) bool {
	text := append(make([]byte, 0, 128), "rt-bench: "...)
	text = append(append(text, name...), " took "...)
	text = append(strconv.AppendInt(text, int64(latency), 10), " ns\n"...)
	_, refused := s.marker.Write(text) // a stopped trace takes no marker
	_, err := s.on.WriteString("0")
	return refused == nil && err == nil
}

// Close releases the trace. The end of the process does too.
func (s *Switch) Close() error { return errors.Join(s.marker.Close(), s.on.Close()) }
