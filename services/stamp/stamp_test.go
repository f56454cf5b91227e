package stamp

import (
	"math"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
)

const source = 42

func timeOf[T any](t *testing.T, setting string, value T) (int64, error) {
	t.Helper()
	codec, err := cdr.NewCodec[T]()
	if err != nil {
		t.Fatal(err)
	}
	layout, _ := cdr.Flatten(codec.Type())
	payload, _ := codec.Append(nil, &value)
	r, err := New(layout, setting)
	return r.Time(payload, source), err
}

type rosTime struct {
	Sec     int32
	Nanosec uint32
}

type sample struct {
	Note   string
	Header struct{ Stamp rosTime }
	Taken  time.Time
	Whole  uint64
	Real   float64
}

func TestTimeComesFromTheField(t *testing.T) {
	stamped := func(sec int32, nanosec uint32) (s sample) {
		s.Header.Stamp = rosTime{sec, nanosec}
		return s
	}
	for _, c := range []struct {
		setting string
		value   sample
		want    int64
	}{
		{"", stamped(1_700_000_000, 7), 1_700_000_000_000_000_007},
		{"", stamped(12, 0), source},
		{"header.stamp", stamped(0, 0), 0},
		{"", stamped(0, 0), source},
		{"", stamped(-1, 0), source},
		{"source", stamped(5, 0), source},
		{"header.stamp", stamped(5, 0), 5e9},
		{"header_stamp", stamped(5, 0), 5e9},
		{"taken", sample{Taken: time.Unix(9, 1)}, 9e9 + 1},
		{"taken", sample{}, source},
		{"whole", sample{Whole: 1_700_000_000}, 17e17},
		{"whole", sample{Whole: 1_700_000_000_001}, 17e17 + 1e6},
		{"whole", sample{Whole: 1_700_000_000_000_001}, 17e17 + 1e3},
		{"whole", sample{Whole: 1_700_000_000_000_000_001}, 17e17 + 1},
		{"whole", sample{Whole: 5000}, source},
		{"whole", sample{Whole: math.MaxUint64}, source},
		{"real", sample{Real: 1_700_000_000.1}, 17e17 + 1e8},
		{"real", sample{Real: math.NaN()}, source},
	} {
		if got, err := timeOf(t, c.setting, c.value); got != c.want || err != nil {
			t.Errorf("%q of %+v: got %d, %v; want %d", c.setting, c.value, got, err, c.want)
		}
	}
}

func TestAFieldThatHoldsNoTimeIsAnErrorOnlyWhenItWasNamed(t *testing.T) {
	for setting, fails := range map[string]bool{"": false, "sec": false, "absent": true} {
		if got, err := timeOf(t, setting, rosTime{}); got != source || (err != nil) != fails {
			t.Errorf("%q: got %d, %v", setting, got, err)
		}
	}
	if _, err := timeOf(t, "note", sample{}); err == nil {
		t.Error("text was taken for a time")
	}
}
