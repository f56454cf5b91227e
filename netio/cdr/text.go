package cdr

import (
	"math"
	"strconv"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// AppendText appends a value as people read it: an enum by its label, a time in RFC 3339, a float in the
// fewest digits that read back the same, and Bytes as they are. A null value appends nothing.
func AppendText(dst []byte, t *types.Type, v Value) []byte {
	if v.Null {
		return dst
	}
	switch t.Kind {
	case types.Bool:
		return strconv.AppendBool(dst, v.Int != 0)
	case types.Int8, types.Int16, types.Int32, types.Int64, types.Enum:
		if name, ok := labelOf(t, v.Int); ok {
			return append(dst, name...)
		}
		return strconv.AppendInt(dst, v.Int, 10)
	case types.Uint8, types.Uint16, types.Uint32, types.Uint64:
		return strconv.AppendUint(dst, v.Uint, 10)
	case types.Float32, types.Float64:
		return appendFloat(dst, v.Float, 8*t.Kind.Size())
	case types.Time:
		return timeOf(v.Int).AppendFormat(dst, time.RFC3339Nano)
	default:
		return append(dst, v.Bytes...)
	}
}

func labelOf(t *types.Type, value int64) (string, bool) {
	for _, label := range t.Labels {
		if int64(label.Value) == value {
			return label.Name, true
		}
	}
	return "", false
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	default:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
}

// AppendJSONString appends text as a JSON string that holds no raw control character. Bytes that are not
// UTF-8 become U+FFFD.
func AppendJSONString[T string | []byte](dst []byte, text T) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for i := 0; i < len(text); {
		r, size := rune(text[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(string(text[i:min(i+utf8.UTFMax, len(text))]))
		}
		i += size
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r == '\n':
			dst = append(dst, '\\', 'n')
		case r == '\t':
			dst = append(dst, '\\', 't')
		case unicode.IsControl(r):
			dst = append(dst, '\\', 'u', '0', '0', hex[r>>4], hex[r&0xf])
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}
