package tuning

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// goal is the value that a knob should have.
type goal struct {
	knob
	wanted string
	// enough, if not nil, accepts other values too.
	enough func(found string) bool
	// label tells it from the check's other goals, as in "IRQ 24".
	label string
	// fixed is set where the kernel shows beforehand that it would refuse.
	fixed bool
}

// goals are those of one check.
type goals struct {
	list []goal
	// wanted describes them all, where the value to set would not.
	wanted string
	// absent says why none of them may exist.
	absent string
}

// reading is a goal and the value found.
type reading struct {
	goal
	found string
}

func (r reading) met() bool { return r.found == r.wanted || r.enough != nil && r.enough(r.found) }

// readGoals passes over knobs that this kernel or hardware lacks, and returns an error only for those it may not read.
func (m Machine) readGoals(list []goal) (readings []reading, denied error) {
	for _, g := range list {
		if found, err := m.get(g.knob); err == nil {
			readings = append(readings, reading{g, found})
		} else if errors.Is(err, fs.ErrPermission) {
			denied = err
		}
	}
	return readings, denied
}

const (
	notInKernel = "not in this kernel"
	noSpareCPU  = "no CPU to spare"
)

func exactly(name, value string) func(*survey) goals {
	return func(*survey) goals {
		return goals{list: []goal{{knob: file(name), wanted: value}}, absent: notInKernel}
	}
}

func atLeast(name string, least int) func(*survey) goals {
	g := goal{knob: file(name), wanted: strconv.Itoa(least), enough: func(found string) bool {
		n, _ := strconv.Atoi(found)
		return n >= least
	}}
	return func(*survey) goals { return goals{list: []goal{g}, wanted: g.wanted + " or more", absent: notInKernel} }
}

// spared is for a file that says on which CPUs the kernel may do some work of its own.
func spared(k kind, name string) func(*survey) goals {
	return func(s *survey) goals { return s.offReserved(notInKernel, goal{knob: knob{Kind: k, Name: name}}) }
}

// offReserved wants the housekeeping CPUs, and leaves alone any narrower choice among them.
func (s *survey) offReserved(absent string, list ...goal) goals {
	if len(s.reserved) == 0 {
		return goals{absent: noSpareCPU}
	}
	for i := range list {
		list[i].wanted, list[i].enough = FormatCPUs(s.housekeeping), func(found string) bool {
			cpus, err := ParseCPUs(found)
			return err == nil && len(common(cpus, s.reserved)) == 0
		}
	}
	return goals{list: list, wanted: "not " + FormatCPUs(s.reserved), absent: absent}
}

func foundValue(r reading) string  { return r.found }
func wantedValue(r reading) string { return r.wanted }

// describe groups readings by value, as in "0-3 (IRQ 24-30); 2 (IRQ 31)", and stays short however many there are.
func describe(readings []reading, value func(reading) string) string {
	const mostGroups = 3
	var values, parts []string
	labels := map[string][]string{}
	for _, r := range readings {
		v := value(r)
		if labels[v] == nil {
			values = append(values, v)
		}
		labels[v] = append(labels[v], r.label)
	}
	left := len(readings)
	for _, v := range values[:min(len(values), mostGroups)] {
		part := cmp.Or(v, "none")
		if which := joinLabels(labels[v]); which != "" {
			part += " (" + which + ")"
		}
		parts, left = append(parts, part), left-len(labels[v])
	}
	if left > 0 {
		parts = append(parts, fmt.Sprintf("%d more", left))
	}
	return strings.Join(parts, "; ")
}

// describeWanted leaves out the labels where one value fits all.
func describeWanted(readings []reading) string {
	if slices.ContainsFunc(readings, func(r reading) bool { return r.wanted != readings[0].wanted }) {
		return describe(readings, wantedValue)
	}
	return readings[0].wanted
}

// joinLabels makes "IRQ 24-25" of "IRQ 24" and "IRQ 25", and a count of a list that would be long.
func joinLabels(labels []string) string {
	const longest = 24
	var noun string
	var numbers []int
	for _, label := range labels {
		var n int
		if _, err := fmt.Sscanf(label, "%s %d", &noun, &n); err != nil {
			return strings.Join(slices.Compact(labels), ", ")
		}
		numbers = append(numbers, n)
	}
	if list := FormatCPUs(numbers); len(list) <= longest {
		return noun + " " + list
	}
	return fmt.Sprintf("%d %ss", len(union(numbers)), noun)
}
