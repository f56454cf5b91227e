// Package report presents runs side by side, as one HTML page or as SVG figures.
package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// Options are what a report says besides the runs.
type Options struct {
	Title string   // by default, one made of the runs' labels
	Notes []string // shown at the top of the page and of the overview
}

// WriteHTML writes one page that needs no other file. Ratios are against the first run.
func WriteHTML(path string, runs []*result.Run, o Options) error {
	r, err := newReport(runs, o)
	if err != nil {
		return err
	}
	page, err := r.page()
	if err != nil {
		return err
	}
	return write(path, page)
}

// WriteOverview writes one figure with the histograms and tails of all whole latencies.
func WriteOverview(path string, runs []*result.Run, o Options) error {
	r, err := newReport(runs, o)
	if err != nil {
		return err
	}
	return write(path, r.overview().SVG())
}

// WriteSVG writes each figure of the page into the folder, and overview.svg.
func WriteSVG(folder string, runs []*result.Run, o Options) error {
	r, err := newReport(runs, o)
	if err != nil {
		return err
	}
	for _, s := range r.sections {
		for _, f := range s.figures() {
			addNotes(f.Figure, f.runs)
			if err := write(filepath.Join(folder, s.slug+"-"+f.kind+".svg"), f.SVG()); err != nil {
				return err
			}
		}
	}
	return write(filepath.Join(folder, "overview.svg"), r.overview().SVG())
}

func write(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, []byte(content), 0o666); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

type report struct {
	Options
	runs     []*result.Run
	sections []*section
}

func newReport(runs []*result.Run, o Options) (*report, error) {
	if len(runs) == 0 {
		return nil, errors.New("a report needs at least one run")
	}
	title := fmt.Sprintf("rt-bench: %d runs", len(runs))
	var labels []string
	for _, run := range runs {
		labels = append(labels, run.Label)
	}
	if list := strings.Join(labels, ", "); len(list) <= longestName {
		title = "rt-bench: " + list
	}
	o.Title = cmp.Or(o.Title, title)
	return &report{o, runs, sections(runs)}, nil
}

var unsafeInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// slug returns a name that is safe for a file or an anchor and is not yet taken, and takes it.
func slug(name string, taken map[string]bool) string {
	name = unsafeInSlug.ReplaceAllString(strings.ToLower(name), "-")
	name = cmp.Or(strings.Trim(name[:min(len(name), longestName)], "-"), "measurement")
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	taken[free] = true
	return free
}
