package rt

import (
	"slices"
	"testing"
)

func TestChooseCPUs(t *testing.T) {
	parse := func(list string) []int {
		cpus, err := ParseCPUs(list)
		if err != nil {
			t.Fatal(err)
		}
		return cpus
	}
	for _, c := range []struct {
		isolated, cpuset, allowed string
		want                      []int
	}{
		{"\n", "", "0-3\n", []int{3}},
		{"2-3,6\n", "", "0-1", []int{2, 3, 6}},
		{"2-3", "0-2", "0-1", []int{2}},
		{"2-3", "0-1", "0-1", []int{1}},
	} {
		if got := chooseCPUs(parse(c.isolated), parse(c.cpuset), parse(c.allowed)); !slices.Equal(got, c.want) {
			t.Errorf("%+v gave %v", c, got)
		}
	}
}
