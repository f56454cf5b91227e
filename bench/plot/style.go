package plot

import "math"

// Style tells a series from the others, by colour and also without it.
type Style struct {
	Colour string
	Width  float64
	Dash   string
	Hollow bool
	shape  shape
}

// shape is a marker: a polygon whose every second corner is drawn in to make a star.
type shape struct {
	corners             int
	turn, radius, inner float64
}

// The colours are Okabe and Ito's, then Paul Tol's. Neighbours differ in lightness, for print in grey.
var (
	colours = []string{"#005a9c", "#e69f00", "#009e73", "#000000", "#cc79a7", "#d55e00",
		"#56b4e9", "#882255", "#999933", "#332288", "#888888", "#117733"}
	shapes = []shape{{12, 0, 3.6, 1}, {4, 45, 4.4, 1}, {3, 0, 4.8, 1}, {4, 0, 4.6, 1}, {3, 180, 4.8, 1}, {10, 0, 5.2, 0.45},
		{3, 90, 4.8, 1}, {8, 45, 5.2, 0.4}, {3, 270, 4.8, 1}, {8, 0, 5.2, 0.4}, {5, 0, 4.2, 1}, {12, 0, 5, 0.5}}
	dashes = []string{"6 3", "2 2", "8 2 2 2", "12 3", "3 5"}
	// shades run from dark to light, to be told apart in grey.
	shades = []string{"#1c1230", "#35264c", "#414387", "#36709f", "#3f9fae", "#62c7b4", "#a9e1bd", "#dcefd0"}
)

// Series returns the style of the nth series.
func Series(n int) Style {
	return Style{Colour: colours[n%len(colours)], Width: 1.6, shape: shapes[(n+n/len(shapes))%len(shapes)]}
}

// Variant returns the style of the nth companion of a series: the same colour, dashed, with hollow markers.
func (s Style) Variant(n int) Style {
	s.Dash, s.Hollow, s.Width = dashes[n%len(dashes)], true, 1.3
	return s
}

// Solid returns the style with an unbroken line of the given width.
func (s Style) Solid(width float64) Style {
	s.Dash, s.Width = "", width
	return s
}

// Dotted returns the style for what is known only roughly.
func (s Style) Dotted() Style {
	s.Dash, s.Width = "1 3", 1.6
	return s
}

// Shade returns the colour of the nth of some parts, and one for text on it.
func Shade(n, parts int) (fill, text string) {
	i := 2 + n*(len(shades)-3)/max(parts-1, 1)
	if parts > len(shades)-2 {
		i = n % len(shades)
	}
	if i < len(shades)/2 {
		return shades[i], paper
	}
	return shades[i], "#000"
}

func (f *Figure) marker(at Point, s Style) {
	var corners []Point
	for i := range s.shape.corners {
		radius := s.shape.radius
		if i%2 == 1 {
			radius *= s.shape.inner
		}
		sin, cos := math.Sincos((s.shape.turn/360 + float64(i)/float64(s.shape.corners)) * 2 * math.Pi)
		corners = append(corners, Point{at.X + radius*sin, at.Y - radius*cos})
	}
	f.add(`<path d="%sZ" fill="%s" stroke="%s"/>`, path(corners), s.fill(), s.Colour)
}

func (s Style) fill() string {
	if s.Hollow {
		return paper
	}
	return s.Colour
}
