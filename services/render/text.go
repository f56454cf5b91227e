package render

import (
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/width"
)

// Printable escapes what could drive a terminal in a message. Line breaks and tabs stay.
func Printable(message string) string {
	return string(appendPrintable(nil, []byte(message), "\n\t"))
}

// appendPrintable writes control characters other than those in keep, direction overrides and bytes that
// are not UTF-8 as Go escapes.
func appendPrintable(dst, text []byte, keep string) []byte {
	for {
		plain := 0
		for plain < len(text) && ' ' <= text[plain] && text[plain] <= '~' {
			plain++
		}
		if dst, text = append(dst, text[:plain]...), text[plain:]; len(text) == 0 {
			return dst
		}
		r, size := utf8.DecodeRune(text)
		if drivesTerminal(r) && !strings.ContainsRune(keep, r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(string(text[:size]))
			dst = append(dst, quoted[1:len(quoted)-1]...)
		} else {
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
}

func drivesTerminal(r rune) bool {
	return unicode.IsControl(r) || r >= '\u202a' && unicode.Is(unicode.Bidi_Control, r)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// displayWidth counts the terminal cells that printable text takes.
func displayWidth(text []byte) int {
	cells := 0
	for _, r := range string(text) {
		if r < utf8.RuneSelf {
			cells++
		} else if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			cells += 2
		} else if !unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
			cells++
		}
	}
	return cells
}

func appendHex(dst, raw []byte) []byte { return hex.AppendEncode(append(dst, "0x"...), raw) }

// isNumber reports whether text is a number as JSON writes them.
func isNumber(text []byte) bool {
	isDigit := func(b byte) bool { return '0' <= b && b <= '9' }
	return len(text) > 0 && (text[0] == '-' || isDigit(text[0])) && isDigit(text[len(text)-1]) && json.Valid(text)
}
