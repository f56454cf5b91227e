package samplefile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// clockNames mark the times of day for a column of dates, wherever they stand.
var clockNames = []string{"time", "zeit", "uhrzeit", "heure", "hora"}

// tally counts the cells of a column that look like times.
type tally struct{ times, dates, clocks, epochs int }

// chooseRoles finds the key columns, those to keep as text and the source time, from the rows at the top.
func (t *table) chooseRoles(top records) error {
	tallies, rows, err := t.tallyTimes(top)
	if len(t.columns) == 0 || err != nil && rows == 0 {
		return err
	}
	tallies = append(tallies, make([]tally, len(t.columns)-len(tallies))...)
	for _, name := range t.options.Keys {
		i, err := t.find("--key", name)
		if err != nil {
			return err
		}
		t.columns[i].key = true
	}
	for _, name := range t.options.Texts {
		i, err := t.find("--text", name)
		if err != nil {
			return err
		}
		t.columns[i].possible, t.columns[i].warned, tallies[i] = 0, true, tally{clocks: tallies[i].clocks}
	}
	return t.chooseStamp(tallies, rows)
}

func (t *table) chooseStamp(tallies []tally, rows int) error {
	most := func(count int) bool { return count > 0 && 2*count >= rows }
	stampAt := func(index int) *stamp {
		if index < 0 {
			return nil
		}
		s := &stamp{index: index, column: t.columns[index], partIndex: -1, unit: epochUnits[t.options.TimeFormat]}
		if s.numeric = s.unit != 0 || !most(tallies[index].times); s.numeric && t.nanosecondsFollow(index) {
			s.partIndex = index + 1
		} else if !s.numeric && most(tallies[index].dates) {
			s.partIndex = t.clockFor(index, func(i int) bool { return most(tallies[i].clocks) })
			s.dateOnly = s.partIndex < 0
		}
		if s.partIndex >= 0 {
			s.part = t.columns[s.partIndex]
		}
		return s
	}
	if name := t.options.Time; name != "" {
		index, err := t.find("--time", name)
		if t.stamp = stampAt(index); name == noTimeColumn {
			return nil
		} else if err == nil && t.columns[index].possible == 0 {
			return fmt.Errorf("--time %s: --text keeps that column from being read", name)
		}
		return err
	}
	t.stamp = stampAt(slices.IndexFunc(tallies, func(c tally) bool { return most(c.times) }))
	if index := slices.IndexFunc(tallies, func(c tally) bool { return most(c.epochs) }); index >= 0 && (t.stamp == nil || t.stamp.dateOnly) {
		t.stamp = stampAt(index)
		t.stamp.guessed = true
	}
	return nil
}

// clockFor gives the index of the times of day that belong to a column of dates, or -1.
func (t *table) clockFor(dates int, holdsClocks func(int) bool) int {
	for i, c := range t.columns {
		if holdsClocks(i) && slices.Contains(clockNames, c.name) {
			return i
		}
	}
	for _, i := range []int{dates + 1, dates - 1} {
		if i >= 0 && i < len(t.columns) && holdsClocks(i) {
			return i
		}
	}
	return -1
}

func (t *table) tallyTimes(top records) (tallies []tally, rows int, err error) {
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
			case t.holdsEpoch(i, c.text):
				tallies[i].epochs++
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
