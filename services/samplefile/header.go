package samplefile

import (
	"regexp"
	"slices"
	"strings"
)

var unitPattern = regexp.MustCompile(`^(?:[(\[].*[)\]]|-+|%.{0,3}|°.?|℃|(?i:deg ?[cf]?|rpm|ppm|ppb|psi|lux|m?bar|rad|sec|utc)|` +
	`[kMhcmuµμn]?(?:m|s|g|V|A|W|Wh|Pa|Hz|N|Nm|J|K|T|Ω|l|L|dB)(?:/[a-z]{1,3}\^?[23²³]?)?|[CF])$`)

// isValue reports whether a cell is anything but plain text.
func isValue(text string) bool {
	possible, _ := readingsOf(text, allReadings)
	return possible != 0
}

func (r sampleRow) startsWithValue() bool { return isValue(r.fields[0]) || startsWithDate(r.fields[0]) }

func (r sampleRow) hasValue() bool { return slices.ContainsFunc(r.fields, isValue) }

// findHeader passes over titles, and over a row of units below the header.
func findHeader(rows []sampleRow, separator rune) *csvLayout {
	layout := &csvLayout{separator: separator}
	for len(rows) > 1 && isTitle(rows[0], rows[1:]) {
		rows = rows[1:]
	}
	if len(rows) == 0 {
		return layout
	}
	top := rows[0]
	layout.header, layout.headerLine, layout.headerEnd = trimEmpty(top.fields), top.line, top.end
	layout.rows, layout.err = rows[1:], top.err
	switch {
	case looksLikeData(top, rows[1:]):
		layout.rows, layout.headerEnd = rows, top.line-1
		if len(top.comment) == len(layout.header) && !slices.ContainsFunc(top.comment, isValue) {
			layout.header, layout.headerLine = top.comment, top.line-1
		} else {
			layout.err = errorOn(top.line, "%s holds values, not column names; add a header row above it", shown(strings.Join(top.fields, string(separator))))
		}
	case len(rows) > 1 && isUnits(rows[1], rows[2:]):
		layout.rows, layout.headerEnd, layout.unitsLine = rows[2:], rows[1].end, rows[1].line
	}
	return layout
}

// isTitle reports whether a row that could be the header has a better one below it.
func isTitle(row sampleRow, below []sampleRow) bool {
	next, used := below[0], trimEmpty(row.fields)
	switch {
	case row.startsWithValue():
		return false
	case next.startsWithValue():
		return len(used) == 1 && usualWidth(below) > 1 && !slices.ContainsFunc(below, func(r sampleRow) bool { return r.oneValue && len(r.fields) > 1 })
	case len(used) < usualWidth(below):
		return true
	case len(used) > 1 && slices.Contains(used[1:], ""):
		// Names of groups of columns, each above the first of its group.
		return !next.hasValue() && !slices.Contains(trimEmpty(next.fields), "") && slices.ContainsFunc(below, sampleRow.hasValue)
	case len(used) <= 2:
		// Details such as "Serial,1234" are as wide as a table of times and values, which starts at its first time.
		i := slices.IndexFunc(below, sampleRow.startsWithValue)
		return i > 0 && startsWithDate(below[i].fields[0]) && !below[i-1].hasValue() && !isUnits(below[i-1], below[i:])
	}
	return false
}

// usualWidth is the commonest number of cells up to the last filled one, and the largest such.
func usualWidth(rows []sampleRow) int {
	counts, usual := map[int]int{}, 0
	for _, row := range rows {
		width := len(trimEmpty(row.fields))
		if counts[width]++; counts[width] > counts[usual] || counts[width] == counts[usual] && width > usual {
			usual = width
		}
	}
	return usual
}

// looksLikeData allows numbers as column names, such as wavelengths, if the next row differs in kind.
func looksLikeData(row sampleRow, below []sampleRow) bool {
	if row.startsWithValue() {
		return true
	}
	sameKind := func(a, b string) bool { return a == "" || b == "" || isValue(a) == isValue(b) }
	return row.hasValue() && len(below) > 0 && slices.EqualFunc(row.fields, below[0].fields, sameKind)
}

// isUnits asks for units above most of the values below, and for no other text above text, so that a row
// of data is not taken for one.
func isUnits(row sampleRow, below []sampleRow) bool {
	if row.hasValue() {
		return false
	}
	units, others := 0, 0
	for i, field := range row.fields {
		aboveText := len(below) > 0 && i < len(below[0].fields) && !isValue(below[0].fields[i])
		switch isUnit := unitPattern.MatchString(field); {
		case field == "":
		case !isUnit && (aboveText || len(below) == 0):
			return false
		case !isUnit:
			others++
		case len(below) == 0 && len(field) == 1 && field != "-" && field != "%":
			// Until numbers follow, a lone letter is as likely to be data.
		case !aboveText:
			units++
		}
	}
	return units > 0 && units >= others
}
