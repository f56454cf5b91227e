package samplefile

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

var (
	bracketed  = regexp.MustCompile(`\([^)]*\)|\[[^\]]*\]`)
	zoneInName = regexp.MustCompile(`(?i)\b(?:GMT|UTC) ?[+-]\d\d?(?::?\d\d)?\b`)
	// Most of these name several zones, or are used all year round for one that has a summer time.
	zoneLetters = regexp.MustCompile(`\b(?:(?:[ECMP]|AK|A[ECW]|NZ)[SD]T|[CE]ES?T|MES?Z|[BHIJK]ST)\b`)
	timeName    = regexp.MustCompile(`^(?:unix_?|epoch_|utc_|header_)?(?:(?:date_?)?time|(?:time_?)?stamp|date|epoch|unix|ts?)(?:_utc|_unix|_epoch)?(?:_(s|ms|us|ns))?$`)
	symbolWord  = regexp.MustCompile(`^\p{Ll}\p{Lu}\p{Ll}?$`) // such as pH and kPa
)

// fullName gives the words of a header in snake case.
func fullName(header string) string {
	words := strings.FieldsFunc(norm.NFKC.String(header), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	})
	for i, word := range words {
		if symbolWord.MatchString(word) {
			word = strings.ToLower(word)
		}
		words[i] = types.SnakeCase(word)
	}
	name := strings.Join(words, "_")
	switch {
	case header == "#":
		return "number"
	case name != "" && unicode.IsDigit([]rune(name)[0]):
		return "column_" + name
	}
	return name
}

// shortName leaves out a zone and what is in brackets, which is usually a unit.
func shortName(header string) string {
	short := zoneInName.ReplaceAllString(norm.NFKC.String(header), " ")
	return cmp.Or(fullName(bracketed.ReplaceAllString(short, " ")), fullName(header))
}

// headerNames keeps the brackets of headers that differ in nothing else.
func headerNames(headers []string) []string {
	names, uses := make([]string, len(headers)), map[string]int{}
	for i, header := range headers {
		names[i] = shortName(header)
		uses[names[i]]++
	}
	for i, header := range headers {
		if uses[names[i]] > 1 {
			names[i] = fullName(header)
		}
	}
	return names
}

// uniqueName gives the name for the table's next column.
func (t *table) uniqueName(wanted string) string {
	wanted = cmp.Or(wanted, fmt.Sprintf("column_%d", len(t.columns)+1))
	name := wanted
	for t.names[name] > 0 {
		t.names[wanted]++
		name = fmt.Sprintf("%s_%d", wanted, t.names[wanted])
	}
	t.names[name] = 1
	return name
}
