package samplefile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

var (
	labelledValue = regexp.MustCompile(`[:=]\s*([-+]?(?:\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|(?i:nan|inf|ovf|err)\b))`)
	labelPattern  = regexp.MustCompile(`^\pL[^,;|\t:="]*$`)
	pairGap       = regexp.MustCompile(`\s*[,;|\t]\s*|\s{2,}`)
	cellGap       = regexp.MustCompile(`[,;|\t]`)
	// A unit has a digit only as a power. Anything else is the rest of a value, as in 1h30m, 3V3 and 0xFF.
	unitOfValue = regexp.MustCompile(`^(?:[\pL°%*][^\s\d,;|:=]{0,7})?(?:[ms^]-?[1-3])?$`)
	hexRest     = regexp.MustCompile(`^[xX][[:xdigit:]]+$`)
)

// pair is one value of a line such as "temp:21.5,rh:45" or "Humidity: 45 %  Temperature: 21.5°C".
type pair struct{ label, value, unit string }

// splitPairs gives nil unless the whole line is labelled numbers.
func splitPairs(line string) (pairs []pair) {
	from := 0
	for _, at := range labelledValue.FindAllStringSubmatchIndex(line, -1) {
		label := line[from:at[0]]
		if len(pairs) > 0 {
			pairs[len(pairs)-1].unit, label = cutUnit(label)
		}
		pairs, from = append(pairs, pair{label: strings.TrimSpace(label), value: line[at[2]:at[3]]}), at[1]
	}
	if len(pairs) > 0 {
		pairs[len(pairs)-1].unit = strings.TrimLeft(strings.TrimRight(line[from:], " \t,;|"), " ")
	}
	if slices.ContainsFunc(pairs, pair.malformed) {
		return nil
	}
	return pairs
}

func (p pair) malformed() bool {
	return !labelPattern.MatchString(p.label) || !unitOfValue.MatchString(p.unit) || hexRest.MatchString(p.unit)
}

// cutUnit parts what stands between a value and the next colon.
func cutUnit(between string) (unit, label string) {
	if gap := pairGap.FindStringIndex(strings.TrimRight(between, " ")); gap != nil {
		return strings.TrimSpace(between[:gap[0]]), between[gap[1]:]
	}
	unit, label, twoWords := strings.Cut(strings.TrimSpace(between), " ")
	if twoWords && (between[0] != ' ' || unit[0] == '*' || unitPattern.MatchString(unit)) {
		return unit, label
	}
	return "", between
}

// findLabelled gives the line on which labelled values start, or 0. Details above a table look the same, so it is
// sure only once a label has come again and most lines from the first are of that kind.
func findLabelled(head []byte, final bool, o Options) (start int, sure bool) {
	if o.Columns != nil {
		return 0, false
	}
	seen, labelled, others, above := map[string]bool{}, 0, 0, ""
	for l := newLines(bytes.NewReader(head), o.Skip); l.number < o.Skip+sniffedRows; {
		line, err := l.nextUncommented()
		if err != nil {
			break
		}
		if pairs := splitPairs(string(line)); pairs != nil {
			if labelled++; start == 0 {
				if namesCells(above, string(line), len(pairs)) {
					return 0, false
				}
				start = l.number
			}
			sure, seen[pairs[0].label] = sure || seen[pairs[0].label], true
		} else if start > 0 {
			others++
		} else if (sampleRow{fields: pairGap.Split(string(line), -1)}).hasValue() {
			return 0, false // a table has begun
		} else {
			above = string(line)
		}
	}
	if sure && labelled > others || start > 0 && others == 0 {
		return start, sure || final
	}
	return 0, false
}

// namesCells tells a header above cells such as db:5432 from a greeting above labelled values.
func namesCells(above, line string, pairs int) bool {
	names := cellGap.Split(above, -1)
	if len(names) == 1 && (above == "" || isGreeting(above)) || strings.ContainsAny(above, "!:") {
		return false
	}
	return len(names) == len(cellGap.Split(line, -1)) && len(names) >= pairs
}

// labelledRecords reads what a microcontroller prints. A label gets a column for each unit that it comes with.
type labelledRecords struct {
	lines *lines
	table *table
	cells []cell
}

func newLabelledRecords(l *lines, t *table, start int) *labelledRecords {
	l.skip = start - 1
	t.open = t.open&^commaReadings | pointReadings
	return &labelledRecords{lines: l, table: t}
}

func (r *labelledRecords) next() ([]cell, int, error) {
	line, err := r.lines.nextUncommented()
	if err != nil {
		return nil, 0, err
	}
	pairs, number := splitPairs(string(line)), r.lines.number
	if pairs == nil {
		return nil, 0, errorOn(number, "%s is not labelled numbers such as temp:21.5, as the lines above are; remove it, or start it with #", shown(string(line)))
	}
	r.cells = append(r.cells[:0], make([]cell, len(r.table.columns))...)
	for _, p := range pairs {
		i, err := r.table.columnAt([]byte(p.label+pathJoint+p.unit), func() (header, name string) { return p.label, shortName(p.label) })
		if err != nil {
			return nil, 0, errorOn(number, "%v", err)
		}
		if i == len(r.cells) {
			r.cells = append(r.cells, cell{})
		} else if r.cells[i].present {
			return nil, 0, errorOn(number, "%s has %s twice; remove one", shown(string(line)), shown(p.label))
		}
		r.cells[i] = cell{text: p.value, present: true}
	}
	return r.cells, number, nil
}
