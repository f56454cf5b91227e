package cdr

import "github.com/sqlbusrt/sqlbusrt/netio/types"

// dialect settles what neither a type nor a payload's header says. Where more than one is possible, a
// payload is read in each until one fits it exactly.
type dialect struct {
	widths widths
	// nested maps the extensibility of a nested type to the one with which it was written.
	nested [types.Mutable + 1]types.Extensibility
}

// widths says how wide text and enums with a bit bound are written.
type widths uint8

const (
	standardWidths widths = iota // XTypes: UTF-16 after its length in bytes
	classicWidths                // Fast CDR 1 and ROS 2: 4 bytes for a character and for every enum
	countedWidths                // Fast CDR 2: UTF-16 after its length in units
)

// dialectsOf lists the ways in which t may be written in an encoding, the likeliest first.
func dialectsOf(t *types.Type, encoding byte) (dialects []dialect) {
	for _, nested := range nestingsOf(t, encoding) {
		for _, w := range widthsOf(t, encoding) {
			dialects = append(dialects, dialect{w, nested})
		}
	}
	return dialects
}

func widthsOf(t *types.Type, encoding byte) []widths {
	wide, xcdr2 := contains(t, isWide), encoding >= plainXCDR2
	switch {
	case wide && xcdr2:
		return []widths{standardWidths, countedWidths}
	case wide:
		return []widths{classicWidths, standardWidths, countedWidths}
	case !xcdr2 && contains(t, isNarrow):
		return []widths{classicWidths, standardWidths}
	}
	return []widths{standardWidths}
}

func nestingsOf(t *types.Type, encoding byte) [][3]types.Extensibility {
	declared := [...]types.Extensibility{types.Final, types.Appendable, types.Mutable}
	other, sent := declared, framingOf(encoding)
	isFinal := func(t *types.Type) bool { return hasMembers(t) && t.Extensibility == types.Final }
	switch {
	case t.Extensibility == types.Final && sent != types.Final && contains(t, isFinal):
		// The writer's compiler has another default, which then holds for the nested types too.
		other[types.Final] = sent
		return [][3]types.Extensibility{other, declared}
	case encoding == plainXCDR1 && contains(t, isMutable):
		// Fast DDS 2.9 ignores @mutable.
		other[types.Mutable] = types.Final
		return [][3]types.Extensibility{declared, other}
	}
	return [][3]types.Extensibility{declared}
}

// likeliestDialect leaves the row read if it finds a dialect beyond doubt.
func (r *rowReader) likeliestDialect(l *Layout, payload []byte, dialects []dialect) (likeliest *dialect, read bool) {
	for i := range dialects {
		d := &dialects[i]
		if r.attempt(l, payload, d, everything); r.err != nil || r.partial && i > 0 {
			continue
		}
		// A later version of the type, in the first dialect, is likelier than an odd fit in another.
		if !r.doubtful && !r.partial {
			return d, true
		}
		if likeliest == nil {
			likeliest = d
		}
	}
	if likeliest == nil {
		likeliest = &dialects[0]
	}
	return likeliest, false
}
