package tuning

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/rt"
)

// ParseCPUs reads what FormatCPUs writes. A blank list has no CPUs.
func ParseCPUs(list string) ([]int, error) { return rt.ParseCPUs(list) }

// FormatCPUs writes a list in the kernel's form, as in "2-3,6".
func FormatCPUs(cpus []int) string {
	cpus = union(cpus)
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

// parseMask reads the kernel's hexadecimal form, which has a comma after every 32 bits.
func parseMask(mask string) (cpus []int, err error) {
	bits, ok := new(big.Int).SetString(strings.ReplaceAll(mask, ",", ""), 16)
	if !ok {
		return nil, fmt.Errorf("%q is not a CPU mask", mask)
	}
	for cpu := range bits.BitLen() {
		if bits.Bit(cpu) == 1 {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}

func formatMask(cpus []int) string {
	words := make([]uint32, slices.Max(append([]int{0}, cpus...))/32+1)
	for _, cpu := range cpus {
		words[cpu/32] |= 1 << (cpu % 32)
	}
	var groups []string
	for _, word := range slices.Backward(words) {
		groups = append(groups, fmt.Sprintf("%08x", word))
	}
	return strings.Join(groups, ",")
}

func union(lists ...[]int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func without(all, unwanted []int) []int {
	return slices.DeleteFunc(slices.Clone(all), func(n int) bool { return slices.Contains(unwanted, n) })
}

func common(a, b []int) []int { return without(a, without(a, b)) }
