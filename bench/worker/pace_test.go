package worker

import (
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

func TestEveryPeriodIsMeasuredOrCountedAsLost(t *testing.T) {
	for _, stall := range []time.Duration{30 * time.Millisecond, overtime + 100*time.Millisecond} {
		s := &Session{Task: Task{Duration: 100 * time.Millisecond, Period: time.Millisecond}}
		var m result.Measurement
		var first time.Duration
		err := s.Pace(t.Context(), &m, rt.SleepUntil, func(tick Tick) error {
			if m.Count == 0 {
				first = tick.Due
				time.Sleep(stall)
			}
			if want := time.Duration(m.Count) * s.Period; tick.Since != want || tick.Due != first+want || tick.Began < tick.Due {
				t.Errorf("sample %d: %+v", m.Count, tick)
			}
			m.Count++
			return nil
		})
		if err != nil || m.Count+m.Lost != 100 || stall < overtime && m.Missed < 29 || stall > overtime && m.Count != 1 {
			t.Errorf("after a stall of %v: %v, %+v", stall, err, m)
		}
	}
}
