package samplefile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const mostUnitRows = 3

const headerRemedy = "--skip N passes over the first N lines, and --columns a,b,c names the columns of a file without a header"

var (
	// unitPattern also has what loggers write below a name to say how they sampled it.
	unitPattern = regexp.MustCompile(`^(?:[(\[].*[)\]]|-+|%.{0,3}|°.?|℃|(?i:deg ?[cf]?|rpm|ppm|ppb|psi|lux|m?bar|rad|sec|utc|` +
		`(?:volt|amp|ampere|watt|ohm|second|degree|meter|metre)s?(?:/\w+)?)|TS|RN|Smp|Avg|Min|Max|Tot|Std|WVc|` +
		`[kMhcmuµμn]?(?:m|s|g|V|A|W|Wh|Pa|Hz|N|Nm|J|K|T|Ω|l|L|dB)(?:/[a-z]{1,3}\^?[23²³]?)?|[CF])$`)
	digitRuns = regexp.MustCompile(`\d+`)
)

// isValue reports whether a cell is anything but plain text.
func isValue(text string) bool {
	possible, _ := readingsOf(text, allReadings)
	return possible != 0
}

// isNoValue reports whether a cell is what stands among numbers where one is lacking.
func isNoValue(text string) bool { return cell{text: text}.meansMissing() || isFault(text) }

func (r sampleRow) startsWithValue() bool { return isValue(r.fields[0]) || startsWithDate(r.fields[0]) }

func (r sampleRow) startsWithTimeName() bool { return timeName.MatchString(shortName(r.fields[0])) }

func (r sampleRow) hasValue() bool { return slices.ContainsFunc(r.fields, isValue) }

// findHeader passes over titles, and over rows of units below the header.
func findHeader(rows []sampleRow, separator rune) *csvLayout {
	layout := &csvLayout{separator: separator}
	details := countDetails(rows)
	for rows = rows[details:]; details == 0 && len(rows) > 1 && isTitle(rows[0], rows[1:]); {
		rows = rows[1:]
	}
	if len(rows) == 0 {
		return layout
	}
	top := rows[0]
	layout.header, layout.headerLine, layout.headerEnd = trimEmpty(top.fields), top.line, top.end
	layout.rows, layout.err = rows[1:], top.err
	if looksLikeData(top, rows[1:]) {
		layout.rows, layout.headerEnd = rows, top.line-1
		if len(top.comment) == len(layout.header) && !slices.ContainsFunc(top.comment, isValue) {
			layout.header, layout.headerLine = top.comment, top.line-1
		} else {
			layout.err = errorOn(top.line, "%s holds values, not column names; %s", shown(strings.Join(top.fields, string(separator))), headerRemedy)
		}
		return layout
	}
	for len(layout.rows) > 0 && isUnits(layout.rows[0], layout.rows[1:]) {
		units := layout.rows[0]
		layout.rows, layout.headerEnd, layout.unitsLine = layout.rows[1:], units.end, cmp.Or(layout.unitsLine, units.line)
	}
	return layout
}

// countDetails counts the rows in which an instrument describes itself above the header, or gives 0. They may be as
// wide as the table and hold numbers, so it works upwards from the first row of values.
func countDetails(rows []sampleRow) int {
	body := slices.IndexFunc(rows, sampleRow.startsWithValue)
	if body < 2 {
		return 0
	}
	at := body - 1
	for at > 0 && isUnits(rows[at], rows[body:]) {
		at--
	}
	header, names := rows[at], trimEmpty(rows[at].fields)
	noName := func(text string) bool { return isValue(text) || isNoValue(text) }
	words := slices.DeleteFunc(slices.Clone(rows[body].fields), noName)
	if slices.ContainsFunc(names, noName) || 2*len(words) >= len(names) || len(names) < max(2, usualWidth(rows[body:])) {
		return 0
	}
	// Something must show that the rows above are not the table's own, with words in its first column.
	ragged := slices.ContainsFunc(rows[:at], func(r sampleRow) bool { return len(r.fields) != len(header.fields) })
	onlyPairs := !slices.ContainsFunc(rows[:at], func(r sampleRow) bool { return len(trimEmpty(r.fields)) > 2 })
	if hasUnits, timed := at < body-1, header.startsWithTimeName(); ragged || hasUnits && timed || onlyPairs && (hasUnits || timed) {
		return at
	}
	return 0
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
		if i <= 0 || row.startsWithTimeName() && !row.hasValue() && !below[i-1].startsWithTimeName() {
			return false
		}
		return startsWithDate(below[i].fields[0]) && !below[i-1].hasValue() && !isUnits(below[i-1], below[i:])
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
	if len(below) == 0 {
		return false
	}
	// Sentences that differ only in their numbers are a program's output.
	pattern := func(r sampleRow) string { return digitRuns.ReplaceAllString(strings.Join(r.fields, ","), "0") }
	if own := pattern(row); own == pattern(below[0]) && strings.Contains(own, "0") && !slices.Equal(row.fields, below[0].fields) {
		return true
	}
	// So are lines that start with the same label, whatever their values are.
	if at := strings.IndexAny(row.fields[0], ":="); at > 0 && strings.HasPrefix(below[0].fields[0], row.fields[0][:at+1]) {
		return true
	}
	sameKind := func(a, b string) bool { return a == "" || b == "" || isValue(a) == isValue(b) }
	return row.hasValue() && slices.EqualFunc(row.fields, below[0].fields, sameKind)
}

// isUnits asks for units above most of the values below, and for no other text above text, so that a row
// of data is not taken for one.
func isUnits(row sampleRow, below []sampleRow) bool {
	if row.hasValue() {
		return false
	}
	// Further rows of units may stand between this one and the values.
	if i := slices.IndexFunc(below[:min(len(below), mostUnitRows)], sampleRow.hasValue); i > 0 {
		below = below[i:]
	}
	if strings.HasPrefix(row.fields[0], "#") && !isFault(row.fields[0]) && len(below) > 0 && below[0].startsWithValue() {
		return true
	}
	units, others := 0, 0
	for i, field := range row.fields {
		aboveText := len(below) > 0 && i < len(below[0].fields) && !isValue(below[0].fields[i])
		loneLetter := len(field) == 1 && field != "-" && field != "%"
		switch isUnit := unitPattern.MatchString(field); {
		case field == "":
		case !isUnit && (aboveText || len(below) == 0):
			return false
		case !isUnit:
			others++
		case loneLetter && len(below) == 0:
			// Until numbers follow, a lone letter is as likely to be data.
		case loneLetter && aboveText && !isNoValue(below[0].fields[i]):
			return false
		case !aboveText:
			units++
		}
	}
	return units > 0 && units >= others
}
