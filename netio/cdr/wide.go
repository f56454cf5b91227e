package cdr

import (
	"errors"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

var errWide = errors.New("a wide string or character is malformed")

// appendWide appends the wide character or string that comes next to dst, as UTF-8.
func (r *rowReader) appendWide(dst []byte, t *types.Type) []byte {
	count, size := 1, 2
	if r.dialect.widths == classicWidths {
		size = 4
	}
	if t.Kind == types.WideString {
		count = r.wideCount(size)
	}
	var high rune // the first half of a pair
	for i := 0; i < count && r.err == nil; i++ {
		unit := rune(r.unsigned(size))
		if pair := utf16.DecodeRune(high, unit); pair != unicode.ReplacementChar {
			dst, unit = dst[:len(dst)-3], pair
		}
		switch high = unit; {
		case unit < 0 || unit > unicode.MaxRune:
			r.fail(errWide)
		case unit == 0 && t.Kind == types.WideString && i == count-1 && size == 4:
			return dst // some writers count a terminator
		case unit == 0 && t.Kind == types.WideString:
			r.doubtful = true
		}
		if dst = appendWideRune(dst, unit); t.Length > 0 && i >= t.Length {
			r.fail(errBound)
		}
	}
	return dst
}

func (r *rowReader) wideCount(size int) int {
	if r.dialect.widths != standardWidths {
		return r.count(size, 0)
	}
	length := r.count(1, 0)
	if length%2 != 0 {
		r.fail(errWide)
	}
	// If the length counts units, there is a second one, and later padding can hide the difference.
	r.wary = r.wary || length == 2
	return length / 2
}

// appendWideRune gives half a surrogate pair the three bytes that its number would have. They are not valid
// UTF-8, and lose nothing.
func appendWideRune(dst []byte, r rune) []byte {
	if utf16.IsSurrogate(r) {
		return append(dst, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
	}
	return utf8.AppendRune(dst, r)
}

// firstWideRune reverses appendWideRune, and gives -1 for other bytes.
func firstWideRune(text []byte) (r rune, size int) {
	switch r, size = utf8.DecodeRune(text); {
	case r != utf8.RuneError || size == 3:
		return r, size
	case len(text) >= 3 && text[0] == 0xed && text[1]>>6 == 2 && text[2]>>6 == 2:
		return 0xd000 | rune(text[1]&0x3f)<<6 | rune(text[2]&0x3f), 3
	}
	return -1, size
}

// wide writes a wide character or string as XCDR2 has it.
func (w *writer) wide(t *types.Type, text []byte) error {
	start, units := w.enter(t.Kind == types.WideString), 0
	for len(text) > 0 {
		r, size := firstWideRune(text)
		if r < 0 {
			return errWide
		}
		if high, low := utf16.EncodeRune(r); high != unicode.ReplacementChar {
			w.unsigned(uint64(high), 2)
			r, units = low, units+1
		}
		w.unsigned(uint64(r), 2)
		text, units = text[size:], units+1
	}
	w.leave(start)
	switch {
	case t.Kind == types.WideChar && units != 1:
		return errRange
	case t.Length > 0 && units > t.Length:
		return errBound
	}
	return nil
}
