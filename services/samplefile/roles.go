package samplefile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// tally counts the cells of a column that look like times.
type tally struct{ times, dates, clocks int }

// chooseRoles finds the key columns and the source time, from the rows at the top.
func (t *table) chooseRoles(top records) error {
	tallies, rows, err := tallyTimes(top)
	if len(t.columns) == 0 || err != nil && rows == 0 {
		return err
	}
	tallies = append(tallies, make([]tally, len(t.columns))...)
	for _, name := range t.options.Keys {
		i, err := t.find("--key", name)
		if err != nil {
			return err
		}
		t.columns[i].key = true
	}
	most := func(count int) bool { return count > 0 && 2*count >= rows }
	index := slices.IndexFunc(tallies, func(c tally) bool { return most(c.times) })
	if name := t.options.Time; name != "" {
		if index, err = t.find("--time", name); err != nil && name != noTimeColumn {
			return err
		}
	}
	if index < 0 {
		return nil
	}
	t.stamp = &stamp{index: index, column: t.columns[index], clockIndex: -1, unit: epochUnits[t.options.TimeFormat]}
	t.stamp.numeric = t.stamp.unit != 0 || !most(tallies[index].times)
	for i, c := range t.columns {
		if most(tallies[index].dates) && most(tallies[i].clocks) && (c.name == "time" || i == index+1 && t.stamp.clockIndex < 0) {
			t.stamp.clockIndex, t.stamp.clockColumn = i, c
		}
	}
	return nil
}

func tallyTimes(top records) (tallies []tally, rows int, err error) {
	for ; rows < sniffedRows; rows++ {
		cells, _, err := top.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return tallies, rows, err
		}
		tallies = append(tallies, make([]tally, len(cells)-len(tallies))...)
		for i, c := range cells {
			switch possible, _ := timeReadingsOf(c.text, timeReadings); {
			case isDate(c.text) && possible != 0:
				tallies[i].times++
				tallies[i].dates++
			case startsWithDate(c.text) && strings.Contains(c.text, ":"):
				tallies[i].times++
			case isClock(c.text):
				tallies[i].clocks++
			}
		}
	}
	return tallies, rows, nil
}

// find gives the index of the column that a flag names, or -1 and an error.
func (t *table) find(flag, name string) (int, error) {
	for _, matches := range []func(*column) bool{
		func(c *column) bool { return c.header == name },
		func(c *column) bool { return c.name == name },
		func(c *column) bool { return c.name == shortName(name) },
	} {
		if i := slices.IndexFunc(t.columns, matches); i >= 0 {
			return i, nil
		}
	}
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return -1, fmt.Errorf("%s %s: there is no such column; the columns are %s", flag, name, strings.Join(names, ", "))
}
