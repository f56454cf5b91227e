package samplefile

import (
	"regexp"
	"strings"
)

const (
	asideSuffix = "_text"

	enoughText = 16   // cells of plain text, after which a column of text needs no warning
	surelyText = 1000 // more cells of text than of numbers, after which the rest of a file cannot change its type
)

const sheetErrors = `^#(?:DIV/0!|N/A|NV|\pL+[!?]|#{3,})`

var (
	// sheetError matches a line that starts with what a spreadsheet shows in place of a number.
	sheetError     = regexp.MustCompile(sheetErrors + `(?:$|[,;|\t])`)
	fault          = regexp.MustCompile(`(?i)` + sheetErrors + `$|^(?:err(?::?\d+)?|ovf|-{2,}|-nan|-?1\.#[a-z]+0*)$`)
	numberWithUnit = regexp.MustCompile(`^[-+<>$€£]?\d+([.,]\d+)? ?[^\d\s]{1,4}$`)
)

// isFault reports whether text is what a spreadsheet or an instrument writes where it has no number.
func isFault(text string) bool { return fault.MatchString(text) }

// examineText learns from a cell that no reading still possible accepts. Among numbers it can be set aside, unless it
// is a value itself, as 007 and true are: then the column is one of codes, or of mixed kinds.
func (c *column) examineText(value cell, line int) {
	_, shape := plainNumber(value.text, '.')
	isOther := !value.quoted && (shape != notNumber || isValue(value.text))
	switch {
	case isOther || !value.quoted && numberWithUnit.MatchString(value.text):
		c.numerals++
	case !isFault(value.text):
		c.texts++
	}
	spoils := isOther || c.key || !c.numeric && c.texts+c.numerals > c.values+surelyText
	if c.possible != 0 && (c.spoiler.line == 0 || isOther) {
		c.spoiler = example{line, strings.Clone(value.text)}
	}
	if c.hasText, c.mostlyText = true, c.texts+c.numerals > c.values; spoils {
		c.possible = 0
	}
}

// settleText decides between a column of text and one of numbers with text set aside. Numbers that a pipe has given
// out stay numbers, since their table would never get its type back.
func (c *column) settleText() {
	if c.hasText && (c.possible&numberReadings == 0 || c.mostlyText && !c.numeric) || c.hasName && !c.filled {
		c.possible = 0
	}
}

func (c *column) setsAside() bool { return c.hasText && c.chosen != 0 }
