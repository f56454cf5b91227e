package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/services/render"
)

const sheetWidth = 100

// sheet is a listing of prose. As a table it fits sheetWidth: cells wrap, and a long last cell becomes a footnote.
type sheet struct {
	names  []string
	widths []int
	rows   [][]string
}

func (s sheet) print(w io.Writer, format render.Format) error {
	var notes []string
	rows := s.rows
	if format == render.Table {
		rows, notes = s.fold()
	}
	out := newListing(w, format, s.names...)
	for _, row := range rows {
		cells := make([]any, len(row))
		for i, cell := range row {
			cells[i] = cell
		}
		out.row(cells...)
	}
	if err := out.close(); err != nil || len(notes) == 0 {
		return err
	}
	const indent = "    "
	var text strings.Builder
	for i, note := range notes {
		lines := wrap(note, sheetWidth-len(indent))
		// What follows a colon is often to be copied, so it starts a line rather than straddle two.
		if lead, rest, found := strings.Cut(note, ": "); found && len(lines) > 1 {
			lines = append(wrap(lead+":", sheetWidth-len(indent)), wrap(rest, sheetWidth-len(indent))...)
		}
		fmt.Fprintf(&text, "\n%2d. %s", i+1, strings.Join(lines, "\n"+indent))
	}
	_, err := fmt.Fprintln(w, render.Printable(text.String()))
	return err
}

func (s sheet) fold() (lines [][]string, notes []string) {
	last := len(s.names) - 1
	for _, row := range s.rows {
		if note := row[last]; len(note) > s.widths[last] {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
			row = append(row[:last:last], fmt.Sprint("see ", slices.Index(notes, note)+1))
		}
		top := len(lines)
		for column, cell := range row {
			for i, part := range wrap(cell, s.widths[column]) {
				if top+i == len(lines) {
					lines = append(lines, make([]string, len(row)))
				}
				lines[top+i][column] = part
			}
		}
	}
	return lines, notes
}

// wrap breaks at a space, or else after a comma, or else anywhere.
func wrap(text string, width int) (lines []string) {
	for runes := []rune(text); len(runes) > width; runes = []rune(text) {
		line := string(runes[:width])
		if space := strings.LastIndexByte(string(runes[:width+1]), ' '); space > 0 {
			line = line[:space]
		} else if comma := strings.LastIndexByte(line, ','); comma > 0 {
			line = line[:comma+1]
		}
		lines, text = append(lines, line), strings.TrimPrefix(text[len(line):], " ")
	}
	return append(lines, text)
}
