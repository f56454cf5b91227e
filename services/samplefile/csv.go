package samplefile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// noSeparator splits nothing, for a file of one column.
const noSeparator = '\x1f'

var errEndlessQuote = errors.New("endless quote")

// splitter hands encoding/csv one line at a time, so that comments and line numbers stay with the caller.
type splitter struct {
	lines   *lines
	csv     *csv.Reader
	line    []byte
	pending []byte // what csv has not yet read of line
	taken   int    // bytes of the current record
}

func newSplitter(l *lines, separator rune) *splitter {
	s := &splitter{lines: l}
	s.csv = csv.NewReader(s)
	s.csv.Comma, s.csv.FieldsPerRecord, s.csv.ReuseRecord = separator, -1, true
	s.csv.TrimLeadingSpace = separator != '\t' // which also makes a run of spaces one separator
	return s
}

// Read goes on to further lines only for a quoted cell that spans them.
func (s *splitter) Read(p []byte) (int, error) {
	if len(s.pending) == 0 {
		line, err := s.lines.next()
		if err != nil {
			return 0, err
		}
		if s.taken += len(line) + 1; s.taken > maxLineBytes {
			return 0, errEndlessQuote
		}
		s.offer(line)
	}
	n := copy(p, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}

func (s *splitter) offer(line []byte) {
	s.line = append(append(s.line[:0], line...), '\n')
	s.pending = s.line
}

// split returns the trimmed cells of the record that starts with line, valid until the next call.
func (s *splitter) split(line []byte) ([]string, error) {
	if bytes.Count(line, []byte(`"`))%2 == 0 {
		line = bytes.TrimRight(line, " ")
	}
	number := s.lines.number
	s.offer(line)
	s.taken = 0
	fields, err := s.csv.Read()
	if err != nil {
		if errors.Is(err, csv.ErrQuote) || errors.Is(err, csv.ErrBareQuote) || errors.Is(err, errEndlessQuote) {
			err = errorOn(number, `a quote is stray or never closed; put its cell in quotes and write each " inside as ""`)
		}
		return nil, err
	}
	for i, field := range fields {
		fields[i] = strings.TrimSpace(field)
	}
	return fields, nil
}

// csvRecords are the rows below a header.
type csvRecords struct {
	*splitter
	layout *csvLayout
	cells  []cell
}

func (r *csvRecords) next() ([]cell, int, error) {
	for {
		line, err := r.lines.nextFilled()
		if err != nil {
			return nil, 0, err
		}
		number := r.lines.number
		if number <= r.layout.headerEnd || isComment(line, r.csv.Comma, len(r.layout.header)) {
			continue
		}
		fields, err := r.split(line)
		if err != nil {
			return nil, 0, err
		}
		fields = r.layout.rejoinTimes(fields)
		// Files that were joined end to end repeat their header.
		if used := trimEmpty(fields); len(used) == 0 || len(used) > 1 && slices.Equal(used, r.layout.header) {
			continue
		}
		if !r.layout.fits(fields) {
			return nil, 0, r.layout.misfit(fields, number)
		}
		r.cells = append(r.cells[:0], make([]cell, len(r.layout.header))...)
		for i, field := range fields[:min(len(fields), len(r.cells))] {
			r.cells[i] = cell{text: field, present: field != ""}
		}
		return r.cells, number, nil
	}
}

// misfit explains a row of the wrong width. Near the top, the header is the likelier fault.
func (l *csvLayout) misfit(fields []string, line int) error {
	names, remedy := fmt.Sprintf("the header on line %d has", l.headerLine), "remove cells, or quote any that holds the separator"
	if l.headerLine == 0 {
		names = "--columns names"
	}
	if len(fields) < len(l.header) {
		remedy = "add cells, or pass --pad if rows may end early"
	}
	if len(l.rows) > 0 && line < l.rows[0].line+mostUnitRows {
		remedy += "; " + headerRemedy
	}
	return errorOn(line, "%s has %d cells, but %s %d; %s", shown(strings.Join(fields, string(l.separator))), len(fields), names, len(l.header), remedy)
}

// isComment tells a comment from a row whose first cell merely starts like one, such as # or #ff0000.
func isComment(line []byte, separator rune, width int) bool {
	text, marked := commentText(line)
	if !marked || sheetError.Match(line) || separator != ' ' && bytes.HasPrefix(bytes.TrimLeft(text, " "), []byte{byte(separator)}) {
		return false
	}
	return len(text) == 0 || text[0] == ' ' || text[0] == '#' || bytes.Count(text, []byte{byte(separator)})+1 < width
}

func trimEmpty(fields []string) []string {
	for len(fields) > 0 && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	return fields
}
