package plot

import (
	"fmt"
	"strings"
	"testing"
)

func TestTickLabels(t *testing.T) {
	format := func(value float64) string { return fmt.Sprint(value) }
	for _, c := range []struct {
		axis   Axis
		length float64
		want   string
	}{
		{Log("", 3, 40_000, format), 400, "10 100 1000 10000"},
		{Log("", 25, 1500, format), 400, "20 50 100 200 500 1000 2000"},
		{Log("", 25, 1500, format), 120, "100 1000"},
		{Log("", 11, 11, format), 400, "10 12 14 16 18 20"},
		{Log("", 1.1, 9e8, format), 200, "1 100 10000 1e+06 1e+08"},
		{Counts("", 300), 400, "1 10 100"},
		{Counts("", 3e4), 400, "1 10 10² 10³ 10⁴"},
		{Linear("", 47, format), 400, "0 10 20 30 40"},
		{Percentiles("", 30_000), 400, "0 90 99 99.9 99.99"},
		{Percentiles("", 1), 400, "0 90"},
	} {
		var labels []string
		for _, tick := range c.axis.labelled(c.length, plain.width) {
			labels = append(labels, tick.label)
		}
		if got := strings.Join(labels, " "); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestSeriesDifferWithoutColour(t *testing.T) {
	seen := map[shape]bool{}
	for n := range 12 {
		seen[Series(n).shape] = true
	}
	if len(seen) != 12 {
		t.Errorf("12 series have %d markers", len(seen))
	}
}
