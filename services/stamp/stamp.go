// Package stamp reads a sample's time from its own fields.
package stamp

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Anything before this, in 1973, counts from something other than 1970: a simulation's start, or a boot.
const earliestDate = 1e17

var rosStamp = []string{"header", "stamp"}

// Reader reads one field. It is for one goroutine. A nil Reader reads none.
type Reader struct {
	decoder     *cdr.Decoder
	leaf        int
	earliest    int64
	nanoseconds func(values []cdr.Value) int64 // from the leaf on; negative if they hold no time
}

// New returns a reader of the field that a topic's time setting names. Its error is for a field that is missing
// or holds no time, and comes with a nil Reader.
func New(layout *cdr.Layout, setting string) (*Reader, error) {
	if layout == nil || setting == configs.TimeFromSource {
		return nil, nil
	}
	named := func(path []string) bool {
		if setting == "" {
			return slices.Equal(path, rosStamp)
		}
		return strings.EqualFold(strings.Join(path, "_"), strings.ReplaceAll(setting, ".", "_"))
	}
	for i, leaf := range layout.Leaves {
		r, end := &Reader{leaf: i}, i+1
		switch kind := leaf.Type.Kind; {
		case isSecondsAndRest(layout.Leaves[i:]) && named(leaf.Path[:len(leaf.Path)-1]):
			r.nanoseconds, end = fromPair, i+2
		case !named(leaf.Path):
			continue
		case kind == types.Time:
			r.nanoseconds = func(v []cdr.Value) int64 { return v[0].Int }
		case isWhole(kind) && kind.Size() >= 4 || kind == types.Float64:
			r.nanoseconds = fromNumber
		default:
			continue
		}
		// Times that start again with each run would have retention delete new rows, and old ones pass for the latest.
		if setting == "" {
			r.earliest = earliestDate
		}
		r.decoder = layout.NewDecoderTo(end)
		return r, nil
	}
	if setting == "" {
		return nil, nil
	}
	return nil, fmt.Errorf("the type has no field %q that is a time, a struct of sec and nanosec, or a number that could be a time since 1970", setting)
}

// Time returns the payload's time in nanoseconds since 1970, or source where the field holds none.
func (r *Reader) Time(payload []byte, source int64) int64 {
	if r == nil {
		return source
	}
	if values, err := r.decoder.Decode(payload); err == nil {
		if ns := r.nanoseconds(values[r.leaf:]); ns >= r.earliest && !values[r.leaf].Null {
			return ns
		}
	}
	return source
}

func isWhole(kind types.Kind) bool { return kind >= types.Int8 && kind <= types.Uint64 }

func isSecondsAndRest(leaves []cdr.Leaf) bool {
	is := func(leaf cdr.Leaf, names ...string) bool {
		return isWhole(leaf.Type.Kind) && slices.Contains(names, strings.ToLower(leaf.Path[len(leaf.Path)-1]))
	}
	return len(leaves) > 1 && is(leaves[0], "sec", "secs", "seconds") && is(leaves[1], "nanosec", "nsec", "nsecs", "nanos", "nanoseconds")
}

func whole(v *cdr.Value) int64 { return v.Int | int64(v.Uint) }

func fromPair(v []cdr.Value) int64 {
	seconds, rest := whole(&v[0]), whole(&v[1])
	if seconds < 0 || seconds > math.MaxUint32 || rest < 0 || rest > math.MaxUint32 {
		return -1
	}
	return seconds*1e9 + rest
}

// EpochUnit returns the unit that puts a count since 1970 between 1973 and 2262, or 0. At most one does.
func EpochUnit(count float64) time.Duration {
	for unit := time.Second; unit > 0; unit /= 1000 {
		if nanoseconds := count * float64(unit); nanoseconds >= earliestDate && nanoseconds < 1<<63 {
			return unit
		}
	}
	return 0
}

func fromNumber(v []cdr.Value) int64 {
	const latest = 9.2e18 // leaves room for the fraction
	integer, fraction := math.Modf(v[0].Float)
	count := float64(whole(&v[0])) + integer
	unit := int64(EpochUnit(count))
	if unit == 0 || count*float64(unit) >= latest {
		return -1
	}
	// A double holds today's time to no better than a quarter of a microsecond.
	return (whole(&v[0])+int64(integer))*unit + int64(math.Round(fraction*float64(unit)/1e3))*1e3
}
