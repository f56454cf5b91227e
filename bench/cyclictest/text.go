package cyclictest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// maxLineBytes holds the longest line, which lists a million cycles that overflowed.
const maxLineBytes = 16 << 20

var (
	errTwoRuns  = errors.New("a second run starts here: put each run in a file of its own")
	errCutShort = errors.New("the log is cut short")
	errForeign  = errors.New("it is not cyclictest's output: it has no histogram and no T: lines, and does not start as JSON")

	terminalEscape = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")
	paddedRow      = regexp.MustCompile(`^\d{6,}(\s+\d{6,})+$`)
)

// textLog is cyclictest's standard output or --histfile: status lines, a histogram, or the first and then the second.
// Other lines, such as warnings, may stand anywhere but inside the histogram.
type textLog struct {
	output
	status    status
	histogram *histogram
	unended   bool // the line has no line break, so it may be only part of one
}

func readText(r io.Reader) (*output, error) {
	log := &textLog{output: output{run: result.Run{Program: program}}}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLineBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := scanLines(data, atEOF)
		log.unended = advance == len(line)
		return advance, line, err
	})
	for number := 1; lines.Scan(); number++ {
		if err := log.read(strings.TrimSpace(terminalEscape.ReplaceAllString(lines.Text(), ""))); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, errForeign
	} else if lines.Err() != nil {
		return nil, lines.Err()
	}
	return &log.output, log.finish()
}

// scanLines also ends a line at a bare carriage return, as some serial terminals do.
func scanLines(data []byte, atEOF bool) (int, []byte, error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (l *textLog) read(line string) error {
	comment, isComment := strings.CutPrefix(line, "#")
	switch {
	case line == "":
	case isComment:
		return l.readComment(strings.Join(strings.Fields(comment), " "))
	case l.histogram != nil && !l.histogram.ended():
		err := l.histogram.readRow(line)
		if err != nil && l.unended {
			return errCutShort
		}
		return err
	case statusStart.MatchString(line) && l.histogram == nil:
		return l.status.read(line, l.unended)
	case l.histogram == nil && paddedRow.MatchString(line):
		l.histogram = new(histogram)
		return l.histogram.readRow(line)
	case statusStart.MatchString(line) || paddedRow.MatchString(line):
		return errTwoRuns
	}
	return nil
}

func (l *textLog) readComment(comment string) (err error) {
	name, values, _ := strings.Cut(comment, ":")
	// Early versions spell it so.
	switch name = strings.Replace(name, "Latencys", "Latencies", 1); name {
	case "Histogram":
		if l.histogram != nil {
			return errTwoRuns
		}
		l.histogram = new(histogram)
	case totalLine, minLine, meanLine, maxLine, overflowLine:
		if l.histogram == nil {
			return errors.New("the histogram's rows are missing")
		}
		if lastValue := values[strings.LastIndex(values, " ")+1:]; l.unended && len(lastValue) < footerDigits {
			return errCutShort
		}
		return l.histogram.readFooter(name, values)
	case unitLine:
		l.unit, err = ParseUnit(strings.TrimSpace(values))
	case "Break value":
		l.run.Notes = append(l.run.Notes, "cyclictest stopped early, at its -b limit")
	}
	return err
}

func (l *textLog) finish() (err error) {
	if l.unit == 0 {
		l.unit = l.status.unit
	}
	switch {
	case l.histogram != nil:
		if l.threads, err = l.histogram.threads(); err != nil {
			return err
		}
		return l.status.leadsTo(l.threads)
	case len(l.status.threads) > 0:
		l.threads = l.status.threads
		return l.status.complete()
	}
	return errForeign
}

func parseNumbers(text string) ([]int64, error) {
	var numbers []int64
	for field := range strings.FieldsSeq(text) {
		n, err := strconv.ParseInt(field, 10, 64)
		if err != nil || n < 0 || n > result.MaxCount {
			return nil, fmt.Errorf("%.40q is not a count or a time", field)
		}
		numbers = append(numbers, n)
	}
	return numbers, nil
}
