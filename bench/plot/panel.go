package plot

import "math"

// The room that a panel's axes take, at its left, its right and below it.
const (
	axisWidth  = 70
	overhang   = 20
	axisHeight = 22
)

// Panel is a framed part of a figure. Its methods take values, not pixels.
type Panel struct {
	X, Y                     Axis
	f                        *Figure
	left, top, width, height float64
}

// Panel draws axes at Y, between left and right, around an area of the given height. It does not move Y.
func (f *Figure) Panel(left, right, height float64, x, y Axis) *Panel {
	p := &Panel{x, y, f, left + axisWidth, f.Y + 12, right - left - axisWidth - overhang, height}
	p.drawY()
	p.drawX()
	f.box(p.left, p.top, p.width, p.height, "none", rule)
	return p
}

// Bottom is where the panel's axis ends in the figure.
func (p *Panel) Bottom() float64 {
	if p.X.Title == "" {
		return p.top + p.height + axisHeight
	}
	return p.top + p.height + axisHeight + lineHeight + 2
}

func (p *Panel) x(value float64) float64 { return p.left + p.X.share(value)*p.width }
func (p *Panel) y(value float64) float64 { return p.top + (1-p.Y.share(value))*p.height }

func (p *Panel) drawX() {
	bottom := p.top + p.height
	p.drawTicks(p.X, p.width, p.height, func(value, inwards float64) Point { return Point{p.x(value), bottom - inwards} })
	for _, t := range p.X.labelled(p.width, func(label string) float64 { return plain.width(label) + 8 }) {
		if x, half := p.x(t.value), plain.width(t.label)/2; x+half <= p.f.Width {
			p.f.text(x, bottom+14, t.label, plain.centred())
		}
	}
	p.f.text(p.left+p.width/2, bottom+axisHeight+lineHeight/2, p.X.Title, plain.centred())
}

func (p *Panel) drawY() {
	p.drawTicks(p.Y, p.height, p.width, func(value, inwards float64) Point { return Point{p.left + inwards, p.y(value)} })
	for _, t := range p.Y.labelled(p.height, func(string) float64 { return lineHeight }) {
		p.f.text(p.left-7, min(p.y(t.value), p.top+p.height-2), t.label, plain.right())
	}
	p.f.upright(p.left-axisWidth+6, p.top+p.height/2, p.Y.Title)
}

func (p *Panel) drawTicks(a Axis, length, depth float64, at func(value, inwards float64) Point) {
	var grid, ticks [][]Point
	for _, t := range a.major {
		grid = append(grid, []Point{at(t.value, 0), at(t.value, depth)})
		ticks = append(ticks, []Point{at(t.value, 0), at(t.value, -5)})
	}
	if length > 2.5*float64(len(a.minor)) { // or they would run together
		for _, value := range a.minor {
			ticks = append(ticks, []Point{at(value, 0), at(value, -2.5)})
		}
	}
	p.f.stroke(Style{Colour: faint, Width: 1}, grid...)
	p.f.stroke(Style{Colour: Muted, Width: 0.8}, ticks...)
}

// Line draws each list of points as one line.
func (p *Panel) Line(s Style, lines ...[]Point) { p.f.stroke(s, p.place(lines)...) }

// Tint lightly fills each outline.
func (p *Panel) Tint(s Style, outlines ...[]Point) {
	if d := path(p.place(outlines)...); d != "" {
		p.f.add(`<path d="%s" fill="%s" fill-opacity="0.12"/>`, d, s.Colour)
	}
}

// Mark draws the series' marker.
func (p *Panel) Mark(s Style, at Point) { p.f.marker(Point{p.x(at.X), p.y(at.Y)}, s) }

// Flag draws the series' marker on the top edge, with a hairline down to the axis.
func (p *Panel) Flag(s Style, x float64) {
	p.Line(s.Solid(0.4), []Point{{x, p.Y.Low}, {x, p.Y.High}})
	p.Mark(s, Point{x, p.Y.High})
}

func (p *Panel) place(lines [][]Point) [][]Point {
	placed := make([][]Point, len(lines))
	for i, line := range lines {
		for _, at := range line {
			placed[i] = append(placed[i], Point{p.x(at.X), p.y(at.Y)})
		}
		placed[i] = simplify(placed[i])
	}
	return placed
}

// simplify drops the points that move a line too little to be seen (Ramer, Douglas and Peucker).
func simplify(line []Point) []Point {
	if len(line) < 3 {
		return line
	}
	corner, farthest := 0, 0.3
	for i, p := range line {
		if d := distance(p, line[0], line[len(line)-1]); d > farthest {
			corner, farthest = i, d
		}
	}
	if corner == 0 {
		return []Point{line[0], line[len(line)-1]}
	}
	head := simplify(line[:corner+1])
	return append(head[:len(head)-1:len(head)-1], simplify(line[corner:])...)
}

// distance is that of p from the segment between a and b.
func distance(p, a, b Point) float64 {
	dx, dy, along := b.X-a.X, b.Y-a.Y, 0.0
	if square := dx*dx + dy*dy; square > 0 {
		along = min(max(((p.X-a.X)*dx+(p.Y-a.Y)*dy)/square, 0), 1)
	}
	return math.Hypot(p.X-a.X-along*dx, p.Y-a.Y-along*dy)
}
