// Package plot draws figures as SVG that needs no style sheet, script or font file.
package plot

import (
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Margin is the space around a figure's content. All lengths are pixels, and y grows downwards.
const Margin = 10

// The greys that figures share.
const (
	Ink   = "#1a1a1a"
	Muted = "#595959"
	rule  = "#8c8c8c"
	faint = "#e4e4e4"
	paper = "#fff"
)

// Figure is a picture of a fixed width that grows downwards.
type Figure struct {
	Title string
	Width float64
	// Y is where the next part goes.
	Y    float64
	body strings.Builder
}

// Point is a place in a figure, or a pair of values in a panel.
type Point struct{ X, Y float64 }

// NewFigure returns a figure that starts with its title.
func NewFigure(title string, width float64) *Figure {
	f := &Figure{Title: title, Width: width, Y: Margin}
	f.Paragraph(title, Heading)
	return f
}

// Paragraph adds text across the figure.
func (f *Figure) Paragraph(text string, font Font) {
	f.Y += f.lines(Margin, f.Y, font.wrap(text, f.Width-2*Margin), font)
}

// SVG returns the figure as an element, which is also a whole file.
func (f *Figure) SVG() string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]s" height="%[2]s" viewBox="0 0 %[1]s %[2]s" role="img" `+
		`font-family="Helvetica,Arial,'Liberation Sans',sans-serif" font-size="%d" fill="%s" stroke-linejoin="round">`+"\n"+
		`<title>%s</title><rect width="100%%" height="100%%" fill="%s"/>`+"\n%s</svg>\n",
		number(f.Width), number(math.Ceil(f.Y+Margin)), fontSize, Ink, escape(f.Title), paper, f.body.String())
}

func (f *Figure) add(format string, args ...any) {
	for i, arg := range args {
		if length, ok := arg.(float64); ok {
			args[i] = number(length)
		}
	}
	fmt.Fprintf(&f.body, format+"\n", args...)
}

func (f *Figure) box(x, y, width, height float64, fill, edge string) {
	f.add(`<rect x="%v" y="%v" width="%v" height="%v" fill="%s" stroke="%s"/>`, x, y, width, height, fill, edge)
}

func (f *Figure) stroke(s Style, lines ...[]Point) {
	dash := ""
	if s.Dash != "" {
		dash = ` stroke-dasharray="` + s.Dash + `"`
	}
	if d := path(lines...); d != "" {
		f.add(`<path d="%s" fill="none" stroke="%s" stroke-width="%v"%s/>`, d, s.Colour, s.Width, dash)
	}
}

func path(lines ...[]Point) string {
	var d strings.Builder
	for _, line := range lines {
		for i, p := range line {
			switch {
			case i == 0:
				d.WriteString("M" + number(p.X) + " " + number(p.Y))
			case p.X == line[i-1].X:
				d.WriteString("V" + number(p.Y))
			case p.Y == line[i-1].Y:
				d.WriteString("H" + number(p.X))
			default:
				d.WriteString("L" + number(p.X) + " " + number(p.Y))
			}
		}
	}
	return d.String()
}

func number(length float64) string {
	return strconv.FormatFloat(math.Round(length*10)/10, 'f', -1, 64)
}

// escape also replaces the characters that XML cannot hold.
func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder never fails
	return escaped.String()
}
