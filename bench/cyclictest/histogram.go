package cyclictest

import (
	"fmt"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// The lines under a histogram. Newer versions leave out the total, and only Export writes the unit.
const (
	totalLine    = "Total"
	minLine      = "Min Latencies"
	meanLine     = "Avg Latencies"
	maxLine      = "Max Latencies"
	overflowLine = "Histogram Overflows"
	unitLine     = "Unit"

	footerDigits = 5
)

// histogram is the text of -h or -H. Its rows are dense or sparse.
type histogram struct {
	columns [][]result.Bucket
	rows    int
	latest  int64
	footer  map[string][]int64
}

func (h *histogram) ended() bool { return h.footer != nil }

func (h *histogram) readRow(line string) error {
	numbers, err := parseNumbers(line)
	if err != nil {
		return fmt.Errorf("inside the histogram, %w", err)
	}
	time, counts := numbers[0], numbers[1:]
	if h.rows == 0 {
		h.columns = make([][]result.Bucket, len(counts))
	}
	switch {
	case len(counts) == 0 || len(counts) != len(h.columns):
		return fmt.Errorf("the row has %d counts, and the first has %d", len(counts), len(h.columns))
	case h.rows > 0 && time <= h.latest:
		return fmt.Errorf("row %d follows row %d: rows are repeated, or two runs are mixed", time, h.latest)
	}
	h.rows, h.latest = h.rows+1, time
	for i, count := range counts {
		if count > 0 {
			h.columns[i] = append(h.columns[i], result.Bucket{time, count})
		}
	}
	return nil
}

func (h *histogram) readFooter(name, values string) (err error) {
	if _, repeated := h.footer[name]; repeated {
		return errTwoRuns
	}
	if h.footer == nil {
		h.footer = map[string][]int64{}
	}
	h.footer[name], err = parseNumbers(values)
	return err
}

// threads counts them by the minima: -H adds a column for all threads to the rows, but never to that line.
func (h *histogram) threads() ([]thread, error) {
	if h.footer[minLine] == nil && h.footer[meanLine] == nil && len(h.footer[maxLine]) == len(h.columns) && h.ended() {
		h.inferMinAndMean()
	}
	count := len(h.footer[minLine])
	for _, name := range []string{minLine, meanLine, maxLine, overflowLine} {
		if len(h.footer[name]) == 0 {
			return nil, fmt.Errorf("%w: there is no line \"# %s\" under its histogram", errCutShort, name)
		}
	}
	for _, name := range []string{totalLine, meanLine, maxLine, overflowLine} {
		if values, ok := h.footer[name]; ok && len(values) != count && len(values) != count+1 {
			return nil, fmt.Errorf("the log is damaged or cut short: \"# %s\" has %d values for %d threads", name, len(values), count)
		}
	}
	if h.rows == 0 {
		h.columns = make([][]result.Bucket, count)
	}
	if len(h.columns) != count && (len(h.columns) != count+1 || !h.lastIsSum()) {
		return nil, fmt.Errorf("its rows have %d counts, which are not those of its %d threads, with or without their sum", len(h.columns), count)
	}
	threads := make([]thread, count)
	for i := range threads {
		t := thread{
			min: h.footer[minLine][i], mean: float64(h.footer[meanLine][i]), max: h.footer[maxLine][i],
			buckets: h.columns[i], overflows: h.footer[overflowLine][i],
		}
		if totals, ok := h.footer[totalLine]; ok && totals[i] != t.inBuckets() {
			return nil, fmt.Errorf("thread %d: its rows add up to %d, but its total is %d: rows are missing or changed", i, t.inBuckets(), totals[i])
		}
		t.count = t.inBuckets() + t.overflows
		threads[i] = t
	}
	return threads, nil
}

// inferMinAndMean serves the versions before 2011, which print neither. It can go only by the rows.
func (h *histogram) inferMinAndMean() {
	for i, column := range h.columns {
		if i >= 2 && i == len(h.columns)-1 && h.lastIsSum() {
			break
		}
		least, mean := h.footer[maxLine][i], float64(h.footer[maxLine][i])
		if count := (thread{buckets: column}).inBuckets(); count > 0 {
			least, mean = column[0][0], 0
			for _, b := range column {
				mean += float64(b[0]) * float64(b.Count()) / float64(count)
			}
		}
		h.footer[minLine], h.footer[meanLine] = append(h.footer[minLine], least), append(h.footer[meanLine], int64(mean+0.5))
	}
}

func (h *histogram) lastIsSum() bool {
	last := len(h.columns) - 1
	rest := map[int64]int64{}
	for _, column := range h.columns[:last] {
		for _, b := range column {
			rest[b[0]] += b.Count()
		}
	}
	for _, b := range h.columns[last] {
		if rest[b[0]] != b.Count() {
			return false
		}
	}
	return len(rest) == len(h.columns[last])
}
