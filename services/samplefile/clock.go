package samplefile

import (
	"math/big"
	"strconv"
	"strings"
	"time"

	fieldtime "github.com/sqlbusrt/sqlbusrt/services/stamp"
)

// parseClock accepts 9:05, 09:05:30 and 09:05:30.25, then AM or PM, and then a zone.
func parseClock(text string) (c clock, ok bool) {
	hour, digits, text := cutNumber(text)
	minute, text, ok := cutSixtieths(text)
	if !ok || digits == 0 || digits > 2 {
		return c, false
	}
	if second, rest, ok := cutSixtieths(text); ok {
		var fraction time.Duration
		fraction, text = cutFraction(rest)
		c.sinceMidnight = second*time.Second + fraction
	}
	if text != "" {
		text = strings.TrimLeft(text, " \u202f")
		if half := strings.ToUpper(text[:min(2, len(text))]); half == "AM" || half == "PM" {
			if hour > 12 {
				return c, false
			}
			if hour, text = hour%12, strings.TrimLeft(text[2:], " "); half == "PM" {
				hour += 12
			}
		}
	}
	if c.zoned = text != ""; c.zoned {
		c.offset, ok = parseZone(text)
	}
	c.sinceMidnight += time.Duration(hour)*time.Hour + minute*time.Minute
	return c, ok && c.sinceMidnight <= 24*time.Hour
}

func cutSixtieths(text string) (count time.Duration, rest string, ok bool) {
	text, ok = strings.CutPrefix(text, ":")
	value, digits, rest := cutNumber(text)
	return time.Duration(value), rest, ok && digits == 2 && value < 60
}

func cutFraction(text string) (fraction time.Duration, rest string) {
	if text == "" || text[0] != '.' && text[0] != ',' {
		return 0, text
	}
	digits, rest := cutDigits(text[1:])
	place := time.Second
	for i := range len(digits) {
		place /= 10
		fraction += place * time.Duration(digits[i]-'0')
	}
	return fraction, rest
}

// parseZone accepts Z, UTC, +01, +0100, +01:00 and GMT-8. Abbreviations such as CST name several zones.
func parseZone(text string) (offset time.Duration, ok bool) {
	if text == "Z" || text == "z" || text == "UTC" || text == "GMT" {
		return 0, true
	}
	text = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(text, "UTC"), "GMT"))
	hours, digits, rest := cutNumber(cutSign(text))
	var minutes time.Duration
	if digits == 4 {
		hours, minutes, digits = hours/100, time.Duration(hours%100), 2
	} else if count, after, ok := cutSixtieths(rest); ok {
		minutes, rest = count, after
	}
	if offset = time.Duration(hours)*time.Hour + minutes*time.Minute; strings.HasPrefix(text, "-") {
		offset = -offset
	}
	// Go prints the zone's name after its offset.
	named := len(rest) > 1 && rest[0] == ' ' && strings.Trim(rest[1:], "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
	return offset, cutSign(text) != text && (digits == 1 || digits == 2) && hours <= 14 && minutes < 60 && (rest == "" || named)
}

// epochUnit guesses the unit in which a number is a time between 1973 and 2262. The ranges do not overlap.
func epochUnit(plain string) time.Duration {
	count, _ := strconv.ParseFloat(plain, 64)
	return fieldtime.EpochUnit(count)
}

// parseEpoch avoids float64, which would blur a time by some hundred nanoseconds.
func parseEpoch(plain string, unit time.Duration) (time.Time, bool) {
	digits, rest := cutDigits(plain)
	fraction, rest := cutFraction(rest)
	if count, err := strconv.ParseInt(digits, 10, 64); err == nil && rest == "" && count < (1<<63-1)/int64(unit) {
		return time.Unix(0, count*int64(unit)+int64(fraction/(time.Second/unit))).UTC(), true
	}
	exact, ok := new(big.Rat).SetString(plain)
	if !ok {
		return time.Time{}, false
	}
	exact.Mul(exact, big.NewRat(int64(unit), 1))
	nanoseconds := new(big.Int).Quo(exact.Num(), exact.Denom())
	return time.Unix(0, nanoseconds.Int64()).UTC(), nanoseconds.IsInt64()
}
