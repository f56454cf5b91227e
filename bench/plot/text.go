package plot

import (
	"strings"
	"unicode"
)

const (
	fontSize   = 12
	lineHeight = 16
)

// Font is a look of text.
type Font struct {
	size       float64
	bold       bool
	attributes string
}

// The fonts.
var (
	Heading = Font{14, true, ` font-size="14" font-weight="bold"`}
	Strong  = Font{fontSize, true, ` font-weight="bold"`}
	Alert   = Font{fontSize, true, ` font-weight="bold" fill="#a63200"`}
	Small   = Font{11, false, ` font-size="11" fill="` + Muted + `"`}
	plain   = Font{size: fontSize}
)

func (font Font) with(attribute, value string) Font {
	font.attributes += " " + attribute + `="` + value + `"`
	return font
}

func (font Font) centred() Font { return font.with("text-anchor", "middle") }
func (font Font) right() Font   { return font.with("text-anchor", "end") }

// width errs on the wide side, since the reader's machine chooses the typeface. DejaVu Sans, the widest likely one, fits.
func (font Font) width(text string) float64 {
	ems := 0.0
	for _, r := range text {
		switch {
		case strings.ContainsRune(" .,:;'|/ijl·", r):
			ems += 0.33
		case strings.ContainsRune("frt-()I", r):
			ems += 0.41
		case strings.ContainsRune("mwMW@%", r):
			ems++
		case r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == 'µ':
			ems += 0.64
		case r <= unicode.MaxLatin1:
			ems += 0.84
		default:
			ems += 1.3
		}
	}
	if font.bold {
		ems *= 1.14
	}
	return ems * font.size
}

// wrap breaks at spaces, and inside a word that is wider than a line.
func (font Font) wrap(text string, width float64) []string {
	var lines []string
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && font.width(line+" "+word) > width {
			lines, line = append(lines, line), ""
		} else if line != "" {
			line += " "
		}
		for _, r := range word {
			if line != "" && font.width(line+string(r)) > width {
				lines, line = append(lines, line), ""
			}
			line += string(r)
		}
	}
	if line != "" {
		lines = append(lines, line)
	}
	return lines
}

// text writes one line whose middle is at y.
func (f *Figure) text(x, y float64, text string, font Font) {
	if text != "" {
		f.add(`<text x="%v" y="%v"%s>%s</text>`, x, y+0.35*font.size, font.attributes, escape(text))
	}
}

// lines writes downwards from top, and returns the height that it took.
func (f *Figure) lines(x, top float64, lines []string, font Font) float64 {
	step := font.size * lineHeight / fontSize
	for i, line := range lines {
		f.text(x, top+(float64(i)+0.5)*step, line, font)
	}
	return float64(len(lines)) * step
}

// upright writes from bottom to top, around the point.
func (f *Figure) upright(x, y float64, text string) {
	f.text(x, y, text, plain.centred().with("transform", "rotate(-90 "+number(x)+" "+number(y)+")"))
}
