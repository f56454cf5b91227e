package plot

import "slices"

const (
	swatchWidth = 36
	columnGap   = 10
)

// Table is a legend, or the rows of a chart: names at the left, and columns of figures at the right.
type Table struct {
	Columns []string // one whose cells are all empty is left out
	Rows    []Row
}

// Row is a line of a table. One without a style is a heading.
type Row struct {
	Name  string
	Style Style
	Cells []string
	// Remark makes the row small print under the one before it.
	Remark bool
	// Draw, in a chart, draws the row's values.
	Draw func(Lane)
}

// Lane is a row's part of a chart.
type Lane struct {
	p *Panel
	y float64
}

// layout is where a table's parts go.
type layout struct {
	Table
	edges      map[int]float64 // the right edge of each column that is shown
	left, free float64         // the space that the columns leave
	tops       []float64       // of each row, and then the bottom of the last
}

func (t Table) place(left, right float64) *layout {
	l := &layout{Table: t, edges: map[int]float64{}, left: left, free: right}
	for i, heading := range slices.Backward(t.Columns) {
		width := 0.0
		for _, row := range t.Rows {
			if i < len(row.Cells) {
				width = max(width, plain.width(row.Cells[i]))
			}
		}
		if width > 0 {
			l.edges[i] = l.free
			l.free -= max(width, Small.width(heading)) + columnGap
		}
	}
	return l
}

// Width is what the table needs to keep each name on one line.
func (t Table) Width() float64 { return t.namesWidth() - t.place(0, 0).free }

func (t Table) namesWidth() float64 {
	width := 0.0
	for _, row := range t.Rows {
		font, indent := row.font()
		width = max(width, indent+font.width(row.Name)+1)
	}
	return width
}

func (r Row) font() (font Font, indent float64) {
	switch {
	case r.Remark:
		return Small, swatchWidth
	case r.Style.Colour == "":
		return Strong, 0
	}
	return plain, swatchWidth
}

func (l *layout) draw(f *Figure, top, namesEnd, padding float64) {
	for i, heading := range l.Columns {
		if edge, ok := l.edges[i]; ok {
			f.text(edge, top+lineHeight/2, heading, Small.right())
		}
	}
	l.tops = []float64{top + lineHeight}
	for i, row := range l.Rows {
		font, indent := row.font()
		name := font.wrap(row.Name, namesEnd-l.left-indent)
		l.tops = append(l.tops, l.tops[i]+float64(max(len(name), 1))*lineHeight+padding)
		f.lines(l.left+indent, l.tops[i]+padding/2, name, font)
		y := l.tops[i] + (lineHeight+padding)/2
		if row.Style.Colour != "" {
			f.stroke(row.Style, []Point{{l.left, y}, {l.left + swatchWidth - 6, y}})
			f.marker(Point{l.left + swatchWidth/2 - 3, y}, row.Style)
		}
		for column, cell := range row.Cells {
			f.text(l.edges[column], y, cell, plain.right())
		}
	}
}

// Legend draws the table at Y, between left and right, and returns its bottom. It does not move Y.
func (f *Figure) Legend(left, right float64, t Table) float64 {
	l := t.place(left, right)
	l.draw(f, f.Y, l.free, 1)
	return l.tops[len(t.Rows)]
}

// Chart adds the table across the figure, with a lane on the axis x between each row's name and its figures.
func (f *Figure) Chart(x Axis, t Table) {
	const padding = 4
	l := t.place(Margin, f.Width-Margin)
	namesEnd := Margin + min(t.namesWidth(), 0.4*l.free)
	l.draw(f, f.Y, namesEnd, padding)
	p := &Panel{X: x, f: f, left: namesEnd + columnGap, top: l.tops[0], height: l.tops[len(t.Rows)] - l.tops[0]}
	p.width = l.free - columnGap - p.left
	p.drawX()
	f.box(p.left, p.top, p.width, p.height, "none", rule)
	for i, row := range t.Rows {
		if row.Draw != nil {
			row.Draw(Lane{p, l.tops[i] + (lineHeight+padding)/2})
		}
	}
	f.Y = p.Bottom()
}

// Bar draws a bar from 0, light enough for a black line on it to be seen.
func (l Lane) Bar(s Style, value float64) {
	l.p.f.add(`<rect x="%v" y="%v" width="%v" height="12" fill="%s" fill-opacity="0.45" stroke="%s"/>`,
		l.p.left, l.y-6, l.p.x(value)-l.p.left, s.fill(), s.Colour)
}

// Stack draws the values end to end, each in its Shade and, where there is room, with its label.
func (l Lane) Stack(values []float64, labels []string) {
	sum := 0.0
	for i, value := range values {
		from, to := l.p.x(sum), l.p.x(sum+value)
		fill, text := Shade(i, len(values))
		l.p.f.box(from, l.y-8, to-from, 16, fill, "none")
		if plain.width(labels[i])+4 < to-from {
			l.p.f.text((from+to)/2, l.y, labels[i], plain.centred().with("fill", text))
		}
		sum += value
	}
}

// Span draws a line between two values.
func (l Lane) Span(s Style, from, to float64) {
	l.p.f.stroke(s, []Point{{l.p.x(from), l.y}, {l.p.x(to), l.y}})
}

// Notch draws a short line across the lane.
func (l Lane) Notch(s Style, value float64) {
	l.p.f.stroke(s, []Point{{l.p.x(value), l.y - 4}, {l.p.x(value), l.y + 4}})
}

// Mark draws the series' marker.
func (l Lane) Mark(s Style, value float64) { l.p.f.marker(Point{l.p.x(value), l.y}, s) }

// Key adds the names of a Stack's parts, each beside its Shade.
func (f *Figure) Key(names []string) {
	x := float64(Margin)
	for i, name := range names {
		width := plain.width(name) + 30
		if x > Margin && x+width > f.Width {
			x, f.Y = Margin, f.Y+lineHeight
		}
		fill, _ := Shade(i, len(names))
		f.box(x, f.Y+2, 12, 12, fill, "none")
		f.text(x+16, f.Y+lineHeight/2, name, plain)
		x += width
	}
	f.Y += lineHeight
}
