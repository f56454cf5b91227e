package peers

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

func TestCyclictestsSkippedPeriodsAreMissed(t *testing.T) {
	log := timerLog{lateness: result.NewRecorder("wakeup", result.Thread, 6*time.Millisecond, time.Millisecond)}
	for line := range strings.Lines(`Max CPUs = 2
# /dev/cpu_dma_latency set to 0us
Thread 0 Interval: 1500
       0:       0:    1200
       0:       1: 3400000
       0:       2:     900
T: 0 (13157) P:90 I:1000 C:      3 Min:    900 Act:     900 Avg: 1134033 Max: 3400000`) {
		log.read(line)
	}
	m := log.lateness.Result()
	if m.Count != 3 || m.Missed != 3 || m.Max != log.statedMax || !slices.Equal(m.Timeline.Max, []time.Duration{1200, 3400000, 0, 0, 0, 900}) {
		t.Errorf("%+v, %+v, %v", m, m.Latency, m.Timeline)
	}
}
