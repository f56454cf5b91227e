package wire

import (
	"math"
	"time"
)

// Forever is the infinite duration.
const Forever = time.Duration(math.MaxInt64)

// MaxDuration is the longest that RTPS can tell from Forever.
const MaxDuration = math.MaxInt32*time.Second - 1

// NoTime stands for the time of a sample whose writer gave none.
const NoTime = math.MinInt64

// MaxSeconds is the last second since 1970 that RTPS can carry, in 2106.
const MaxSeconds = math.MaxUint32 - 1

// Times are whole seconds and a fraction in units of 2^-32 s. Rounding up on the way out and down on the
// way in returns every nanosecond count unchanged.
func appendTime(b []byte, ns int64) []byte {
	seconds, rest := uint64(ns)/1e9, uint64(ns)%1e9
	return le.AppendUint64(b, seconds&math.MaxUint32|(rest<<32+1e9-1)/1e9<<32)
}

func (o order) time(b []byte) int64 {
	return int64(o.uint32(b))*1e9 + int64(uint64(o.uint32(b[4:]))*1e9>>32)
}

func appendDuration(b []byte, d time.Duration) []byte {
	if d > MaxDuration {
		return le.AppendUint32(le.AppendUint32(b, math.MaxInt32), math.MaxUint32)
	}
	return appendTime(b, int64(d))
}

func (o order) duration(b []byte) time.Duration {
	if o.uint32(b) >= math.MaxInt32 {
		return Forever
	}
	return time.Duration(o.time(b))
}
