package samplefile

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	// epochWord says nothing against a time since 1970.
	epochWord = regexp.MustCompile(`^(?:unix|posix|epoch|utc|gmt|time|timestamp|in|since|1970|01)$`)
	unitWords = map[time.Duration]*regexp.Regexp{
		time.Second:      regexp.MustCompile(`^s(?:ec(?:ond)?s?)?$`),
		time.Millisecond: regexp.MustCompile(`^m(?:illi)?s(?:ec(?:ond)?s?)?$`),
		time.Microsecond: regexp.MustCompile(`^(?:[uµμ]|micro)s(?:ec(?:ond)?s?)?$`),
		time.Nanosecond:  regexp.MustCompile(`^n(?:ano)?s(?:ec(?:ond)?s?)?$`),
	}
	headerWord = regexp.MustCompile(`[\pL\d]+`)
)

// holdsEpoch guesses whether a number is the source time. It needs a plain name, a recent time, and a header that
// gives no other unit, since a count of microseconds since the start passes through that range too.
func (t *table) holdsEpoch(index int, text string) bool {
	plain, shape := plainNumber(strings.Replace(text, ",", ".", 1), '.')
	unit := epochUnit(plain)
	if shape == notNumber || unit == 0 {
		return false
	}
	c := t.columns[index]
	instant, _ := parseEpoch(plain, unit)
	return (timeName.MatchString(c.name) || t.nanosecondsFollow(index)) && c.allowsUnit(unit) && isRecent(instant)
}

// allowsUnit checks the end of the column's name, and what its header has in brackets.
func (c *column) allowsUnit(unit time.Duration) bool {
	inBrackets := strings.Join(bracketed.FindAllString(zoneInName.ReplaceAllString(c.header, ""), -1), "")
	words := headerWord.FindAllString(strings.ToLower(inBrackets), -1)
	if named := timeName.FindStringSubmatch(c.name); named != nil && named[1] != "" {
		words = append(words, named[1])
	}
	return !slices.ContainsFunc(words, func(word string) bool { return !epochWord.MatchString(word) && !unitWords[unit].MatchString(word) })
}

// nanosecondsFollow recognises the two halves of a ROS time, such as stamp_sec and stamp_nanosec.
func (t *table) nanosecondsFollow(index int) bool {
	prefix, seconds := strings.CutSuffix(strings.TrimSuffix(t.columns[index].name, "s"), "sec")
	return seconds && index+1 < len(t.columns) &&
		slices.Contains([]string{prefix + "nanosec", prefix + "nsec", prefix + "nsecs"}, t.columns[index+1].name)
}

// isRecent reports whether a time lies between 2000 and next year.
func isRecent(instant time.Time) bool {
	year := instant.Year()
	return year >= 2000 && year <= time.Now().Year()+1
}
