package samplefile

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"regexp"
	"slices"
	"strings"
)

const sniffedRows, greetingRows = 200, 20

// separators are in order of preference, where two explain the text equally well.
var separators = []rune{'\t', ';', ',', '|', ' '}

var (
	jsonStart     = regexp.MustCompile(`^\s*(\{\s*("|'|}|$)|\[\s*(\{|$))`)
	separatorLine = regexp.MustCompile(`^"?sep=.`)
)

// csvLayout is one way of reading the top of a text as a table.
type csvLayout struct {
	separator  rune
	header     []string
	headerLine int
	unitsLine  int // or 0
	least      int // how many cells a row must have
	headerEnd  int // the last line that is not a row
	rows       []sampleRow
	err        error // what is wrong with the header
}

// sampleRow is a line near the top.
type sampleRow struct {
	fields    []string
	line, end int
	comment   []string // the cells of the comment just above it, which may be the header
	oneValue  bool     // the line may be a single value, such as 1,5
	err       error
}

// sniff finds the dialect of head and adds the header's columns to t. Until head is final, it returns nil
// when no row has arrived.
func sniff(head []byte, final bool, t *table) (dialect, error) {
	first, err := firstLine(newLines(bytes.NewReader(head), t.options.Skip))
	switch {
	case errors.Is(err, io.EOF) && !final:
		return nil, nil
	case jsonStart.Match(first) && t.options.Columns != nil:
		return nil, errors.New("--columns is for CSV; JSON Lines name their own")
	case errors.Is(err, io.EOF) || jsonStart.Match(first):
		t.open = t.open&^commaReadings | pointReadings
		return func(l *lines) records { return &jsonRecords{lines: l, table: t} }, nil
	case err != nil:
		return nil, err
	case bytes.IndexByte(first, 0) >= 0:
		return nil, errorOn(1, "%s is not text; save the file as CSV or JSON Lines in UTF-8", shown(string(first)))
	}
	if start, sure := findLabelled(head, final, t.options); start > 0 && !sure {
		return nil, nil
	} else if start > 0 {
		return func(l *lines) records { return newLabelledRecords(l, t, start) }, nil
	}
	layout, err := bestLayout(head, t.options)
	if err != nil || !final && (len(layout.rows) == 0 || layout.mayBeGreeting()) {
		return nil, err
	}
	if layout.err != nil {
		return nil, layout.err
	}
	if layout.headerLine > t.options.Skip+1 {
		slog.Info("the lines above the header are not published", "file", t.source, "header", layout.headerLine)
	}
	if layout.unitsLine > 0 {
		slog.Info("the lines from here to the first values are taken for units, and not published", "file", t.source, "line", layout.unitsLine)
	}
	t.separator = layout.separator
	return func(l *lines) records {
		return &csvRecords{splitter: newSplitter(l, layout.separator), layout: layout}
	}, t.addHeader(layout.header, layout.headerLine)
}

func firstLine(l *lines) ([]byte, error) {
	for {
		if line, err := l.nextFilled(); err != nil || !isComment(line, ',', 2) {
			return line, err
		}
	}
}

// bestLayout takes the separator that splits the header and yields the most values in rows that fit it.
func bestLayout(head []byte, o Options) (*csvLayout, error) {
	var best *csvLayout
	var bestScore []int
	for _, separator := range separators {
		layout := newLayout(head, separator, o)
		score := layout.score()
		// Any title or text has spaces in it, so they count as separators only between values.
		plausible := len(layout.header) > 1 && (separator != ' ' || slices.ContainsFunc(layout.rows, sampleRow.splitsValues))
		if plausible && (best == nil || slices.Compare(score, bestScore) > 0) {
			best, bestScore = layout, score
		}
	}
	if best == nil {
		best = newLayout(head, noSeparator, o)
	}
	// A line that is not text must not be passed over as a title.
	for l := newLines(bytes.NewReader(head), o.Skip); len(best.rows) == 0 || l.number < best.rows[0].line; {
		if _, err := l.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return best, nil
}

// newLayout reads the top of a text with one separator.
func newLayout(head []byte, separator rune, o Options) *csvLayout {
	rows := sampleRows(newLines(bytes.NewReader(head), o.Skip), separator)
	layout := &csvLayout{separator: separator, header: o.Columns, rows: rows}
	if o.Columns == nil {
		layout = findHeader(rows, separator)
	}
	switch layout.least = len(layout.header); {
	case o.Pad:
		layout.least = 1
	case layout.least > 2 && layout.header[layout.least-1] == "Comment":
		layout.least-- // LabVIEW writes that cell only where there is a comment
	}
	return layout
}

func sampleRows(l *lines, separator rune) []sampleRow {
	var rows []sampleRow
	var comment []string
	s := newSplitter(l, separator)
	for len(rows) < sniffedRows {
		line, err := s.lines.nextFilled()
		if err != nil {
			break
		}
		if isComment(line, separator, 2) {
			text, _ := commentText(line)
			comment = splitPlainly(string(text), separator)
			continue
		}
		row, text := sampleRow{line: s.lines.number, comment: comment}, string(line)
		if row.fields, row.err = s.split(line); row.err != nil {
			row.fields = splitPlainly(text, separator)
		}
		row.oneValue = separator == ' ' || isValue(text)
		row.fields, row.end = slices.Clone(row.fields), s.lines.number
		if len(trimEmpty(row.fields)) > 0 && !separatorLine.MatchString(text) {
			rows = append(rows, row)
		}
	}
	return rows
}

func splitPlainly(text string, separator rune) []string {
	if separator == ' ' {
		return strings.Fields(text)
	}
	fields := strings.Split(text, string(separator))
	for i, field := range fields {
		fields[i] = strings.TrimSpace(field)
	}
	return fields
}

func (r sampleRow) splitsValues() bool {
	return len(r.fields) > 1 && slices.ContainsFunc(r.fields, isValue)
}

// score counts the values in rows that fit the header, and then those rows. Where none fits, the separator that
// yields the most cells makes for the clearest message.
func (l *csvLayout) score() []int {
	values, rows := 0, 0
	for _, row := range l.rows {
		if fields := l.rejoinTimes(slices.Clone(row.fields)); row.err == nil && l.fits(fields) {
			values += len(fields) - len(slices.DeleteFunc(fields, isValue))
			rows++
		}
	}
	if rows == 0 && l.headerLine == 0 {
		return []int{0, 0, usualWidth(l.rows)}
	}
	return []int{values, rows}
}

// mayBeGreeting reports whether all so far may be what a device prints as it starts, and not a column of text.
func (l *csvLayout) mayBeGreeting() bool {
	return l.headerLine > 0 && len(l.header) == 1 && isGreeting(l.header[0]) &&
		len(l.rows) < greetingRows && !slices.ContainsFunc(l.rows, sampleRow.hasValue)
}

func isGreeting(line string) bool { return strings.ContainsAny(line, " .!:") }

// fits allows a separator at the end of a row, but as a rule no missing cell: the line may have been cut short.
func (l *csvLayout) fits(fields []string) bool {
	return len(fields) >= l.least && len(trimEmpty(fields)) <= len(l.header)
}

// rejoinTimes mends "2024-01-31 10:00" in a row that spaces have split into too many cells.
func (l *csvLayout) rejoinTimes(fields []string) []string {
	for i := 0; l.separator == ' ' && len(fields) > len(l.header) && i+1 < len(fields); i++ {
		if isDate(fields[i]) && isClock(fields[i+1]) {
			fields = slices.Replace(fields, i, i+2, fields[i]+" "+fields[i+1])
		}
	}
	return fields
}
