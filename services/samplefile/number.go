package samplefile

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// numberShape says what kind of number a text is.
type numberShape uint8

const (
	notNumber numberShape = iota
	whole
	decimal
	padded // a whole number with leading zeros, which would be lost
)

// maxExactFloat is the last whole number up to which a float64 holds every one.
const maxExactFloat = 1 << 53

var (
	groupedNumbers = map[byte]*regexp.Regexp{
		'.': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([,'\x{a0}\x{202f}]\d{3})+(\.\d+)?$`),
		// Four groups between points are more often a network address than billions.
		',': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}((\.\d{3}){1,2}(,\d+)?|(\.\d{3})+,\d+|([\x{a0}\x{202f}]\d{3})+(,\d+)?|( \d{3})+,\d+)$`),
	}
	groupMarks = map[byte]*strings.Replacer{
		'.': strings.NewReplacer(",", "", "'", "", "\u00a0", "", "\u202f", ""),
		',': strings.NewReplacer(".", "", " ", "", "\u00a0", "", "\u202f", ""),
	}
)

// plainNumber rewrites a number with the given decimal mark as strconv reads it.
func plainNumber(text string, mark byte) (string, numberShape) {
	if rest, typographic := strings.CutPrefix(text, "−"); typographic {
		text = "-" + rest
	}
	shape := shapeOf(text, mark)
	if shape == notNumber && mayBeGrouped(text, mark) && groupedNumbers[mark].MatchString(text) {
		text = groupMarks[mark].Replace(text)
		shape = shapeOf(text, mark)
	}
	if shape == decimal && mark != '.' {
		text = strings.Replace(text, string(rune(mark)), ".", 1)
	}
	return text, shape
}

// mayBeGrouped spares most cells the regular expression.
func mayBeGrouped(text string, mark byte) bool {
	digits, rest := cutDigits(cutSign(text))
	if len(digits) == 0 || len(digits) > 3 || rest == "" || rest[0] == mark {
		return false
	}
	group, _ := cutDigits(rest[1:])
	return len(group) == 3 || rest[0] > '~'
}

func shapeOf(text string, mark byte) numberShape {
	integer, rest := cutDigits(cutSign(text))
	switch {
	case integer != "" && rest == "" && (integer[0] != '0' || len(integer) == 1):
		return whole
	case integer != "" && rest == "":
		return padded
	case integer == "" && (strings.EqualFold(text, "nan") || strings.EqualFold(rest, "inf") || strings.EqualFold(rest, "infinity")):
		return decimal
	}
	var fraction string
	if rest != "" && rest[0] == mark {
		fraction, rest = cutDigits(rest[1:])
	}
	if rest != "" && (rest[0] == 'e' || rest[0] == 'E') {
		if exponent, after := cutDigits(cutSign(rest[1:])); exponent != "" {
			rest = after
		}
	}
	if rest != "" || integer == "" && fraction == "" {
		return notNumber
	}
	return decimal
}

func cutSign(text string) string {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// numberReadingsOf gives the readings, as those for a decimal point, that keep a number's value.
func numberReadingsOf(plain string, shape numberShape) reading {
	switch shape {
	case whole:
		return wholeReadingsOf(plain)
	case decimal:
		const surelyInRange = 300
		if len(plain) < surelyInRange && strings.IndexByte(plain, 'e') < 0 && strings.IndexByte(plain, 'E') < 0 {
			return floatPoint
		}
		value, err := strconv.ParseFloat(plain, 64)
		mantissa, _, _ := strings.Cut(strings.ToLower(plain), "e")
		if underflows := value == 0 && strings.ContainsAny(mantissa, "123456789"); err == nil && !underflows {
			return floatPoint
		}
	}
	return 0
}

func wholeReadingsOf(plain string) (possible reading) {
	size, err := strconv.ParseUint(cutSign(plain), 10, 64)
	if err != nil {
		return 0
	}
	negative := plain[0] == '-'
	if size <= math.MaxInt64 || negative && size == -math.MinInt64 {
		possible |= intPoint
	}
	if !negative {
		possible |= uintPoint
	}
	if size <= maxExactFloat {
		possible |= floatPoint
	}
	return possible
}
