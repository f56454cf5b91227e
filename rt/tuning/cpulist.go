package tuning

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/rt"
)

// ParseCPUs reads what FormatCPUs writes. A blank list has no CPUs.
func ParseCPUs(list string) ([]int, error) { return rt.ParseCPUs(list) }

// FormatCPUs writes a list in the kernel's form, as in "2-3,6".
func FormatCPUs(cpus []int) string {
	cpus = slices.Compact(slices.Sorted(slices.Values(cpus)))
	var parts []string
	for len(cpus) > 0 {
		run := 1
		for run < len(cpus) && cpus[run] == cpus[0]+run {
			run++
		}
		part := strconv.Itoa(cpus[0])
		if run > 1 {
			part += "-" + strconv.Itoa(cpus[run-1])
		}
		parts, cpus = append(parts, part), cpus[run:]
	}
	return strings.Join(parts, ",")
}

func without(all, unwanted []int) []int {
	return slices.DeleteFunc(slices.Clone(all), func(n int) bool { return slices.Contains(unwanted, n) })
}

func common(a, b []int) []int { return without(a, without(a, b)) }
