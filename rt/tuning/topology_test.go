package tuning

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestListsAndMasksRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cpus := rapid.SliceOf(rapid.OneOf(rapid.IntRange(0, 70), rapid.IntRange(0, 1023))).Draw(t, "cpus")
		fromList, listErr := ParseCPUs(FormatCPUs(cpus))
		fromMask, maskErr := parseMask(formatMask(cpus))
		if want := union(cpus); listErr != nil || maskErr != nil || !slices.Equal(fromList, want) || !slices.Equal(fromMask, want) {
			t.Fatalf("list %v, %v; mask %v, %v", fromList, listErr, fromMask, maskErr)
		}
	})
	if list, mask := FormatCPUs([]int{6, 3, 2, 2}), formatMask([]int{0, 33}); list != "2-3,6" || mask != "00000002,00000001" {
		t.Errorf("got %q and %q", list, mask)
	}
}

func TestBadListsAreRefused(t *testing.T) {
	for _, list := range []string{"3-2", "1,", ",1", "-1", "+1", "1-", "1-2-3", "1 2", "1, 2", "x", "0x1", "1024", "0-99999999999", "1 init=/bin/sh"} {
		if cpus, err := ParseCPUs(list); err == nil {
			t.Errorf("%q gave %v", list, cpus)
		}
	}
}

func TestIsolationAndPlaces(t *testing.T) {
	for _, c := range []struct {
		cores, threads int
		ideal, places  string
	}{
		{1, 1, "", "[0][0][0][0]"},
		{2, 1, "1", "[1][1][1][1]"},
		{1, 2, "1", "[1][1][1][1]"},
		{3, 1, "2", "[2][2][2][2]"},
		{4, 1, "2-3", "[2][3][3][3]"},
		{2, 2, "1,3", "[1][3][3][3]"},
		{1, 4, "", "[3][3][3][3]"},
		{3, 2, "2,5", "[2][5][5][5]"},
		{6, 1, "3-5", "[3][4][5][4]"},
		{4, 2, "2-3,6-7", "[2][3][7][3]"},
		{6, 2, "3-5,9-11", "[3][4][5][10]"},
		{64, 1, "60-63", "[60][61][62][63]"},
		{32, 2, "28-31,60-63", "[28][29][30][31]"},
	} {
		f := newTopology(t, c.cores, c.threads, c.ideal)
		ideal, places := f.IdealIsolation(), fmt.Sprintf("%v%v%v%v", f.Place(0), f.Place(1), f.Place(2), f.Place(3))
		if err := f.CheckIsolation(ideal); FormatCPUs(ideal) != c.ideal || places != c.places || err != nil {
			t.Errorf("%+v gave %v, %s, %v", c, ideal, places, err)
		}
	}
}

func TestImpossibleIsolationIsExplained(t *testing.T) {
	f := newTopology(t, 4, 1, "")
	for want, cpus := range map[string][]int{"CPU 0 cannot": {0, 1}, "CPU 4-5 does not exist": {3, 4, 5}} {
		if err := f.CheckIsolation(cpus); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v", cpus, err)
		}
	}
}
