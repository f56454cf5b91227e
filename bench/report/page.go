package report

import (
	_ "embed"
	"html/template"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/bench/compare"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	styleSheet string
)

type page struct {
	Options
	Style       template.CSS
	Runs        []runFacts
	Warnings    []warning
	Differences table
	Headlines   []table
	RatioRule   string
	Sections    []pageSection
}

type warning struct {
	Runs []string
	Text string
}

type pageSection struct {
	Name, Anchor string
	Figures      []pageFigure
	Counts       table
}

type pageFigure struct {
	SVG  template.HTML // package plot has escaped its text
	Wide bool
}

func (r *report) page() (string, error) {
	p := page{
		Options: r.Options, Style: template.CSS(styleSheet), Warnings: warnings(r.runs),
		Differences: differences(r.runs), Headlines: []table{latencyHeadline(r.sections), rateHeadline(r.sections)},
	}
	if slices.ContainsFunc(r.sections, func(s *section) bool { return len(s.series) > 1 }) {
		p.RatioRule = ratioRule
	}
	for _, run := range r.runs {
		p.Runs = append(p.Runs, factsOf(run))
	}
	for _, s := range r.sections {
		section := pageSection{Name: s.name, Anchor: s.slug, Counts: counts(s)}
		for _, f := range s.figures() {
			section.Figures = append(section.Figures, pageFigure{template.HTML(f.SVG()), f.Width == wide})
		}
		p.Sections = append(p.Sections, section)
	}
	// Parsed only here, since the measuring processes are this program too.
	t, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return "", err
	}
	var html strings.Builder
	err = t.Execute(&html, p)
	return html.String(), err
}

// warnings says once what holds for several runs.
func warnings(runs []*result.Run) []warning {
	var all []warning
	texts, labels := compare.Shared(runs, func(i int) []string { return compare.Warnings(runs[i]) })
	for _, text := range texts {
		all = append(all, warning{labels[text], text})
	}
	return all
}

func differences(runs []*result.Run) table {
	t := table{Columns: words("")}
	for _, run := range runs {
		t.Columns = append(t.Columns, words(run.Label)...)
	}
	for _, d := range compare.Differences(runs) {
		t.add(append([]string{d.What}, d.Values...)...)
	}
	return t
}
