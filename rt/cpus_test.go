package rt

import (
	"slices"
	"testing"
)

func TestChooseCPUs(t *testing.T) {
	for _, c := range []struct {
		isolated, cpuset, allowed string
		want                      []int
	}{
		{"\n", "", "0-3\n", []int{3}},
		{"2-3,6\n", "", "0-1", []int{2, 3, 6}},
		{"2-3", "0-2", "0-1", []int{2}},
		{"2-3", "0-1", "0-1", []int{1}},
	} {
		if got := chooseCPUs(parseCPUs(c.isolated), parseCPUs(c.cpuset), parseCPUs(c.allowed)); !slices.Equal(got, c.want) {
			t.Errorf("%+v gave %v", c, got)
		}
	}
}
