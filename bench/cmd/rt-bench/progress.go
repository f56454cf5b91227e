package main

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/suite"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

// Where the messages go to a log, a line is added for each turn, for its first samples, and then this often.
const logEvery = 10 * time.Second

// display shows a run's progress on standard error.
type display struct {
	doing    string
	counting bool
	loggedAt time.Time
}

// announce says what is about to happen.
func announce(run *result.Run, notice string, takes time.Duration) *display {
	fmt.Fprintf(os.Stderr, "This takes about %v: kernel %s, load %s, link %s. Ctrl-C keeps what has been measured.\n",
		max(takes, time.Second).Round(time.Second), run.Machine.Kernel, run.Setup.Load, run.Setup.Link)
	for _, line := range append([]string{notice}, run.Notes...) {
		if line != "" {
			fmt.Fprintln(os.Stderr, render.Printable(line))
		}
	}
	return new(display)
}

func (d *display) show(s suite.Status) {
	line := fmt.Sprintf("%v left  %s", s.Left.Round(time.Second), s.Doing)
	if p := s.Progress; p != nil {
		line += fmt.Sprintf(": %d samples, max %s", p.Count, result.FormatTime(p.Worst))
	}
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil {
		fmt.Fprintf(os.Stderr, "\r\x1b[K%.*s", max(width-1, 40), line)
	} else if s.Doing != d.doing || d.counting != (s.Progress != nil) || time.Since(d.loggedAt) >= logEvery {
		d.doing, d.counting, d.loggedAt = s.Doing, s.Progress != nil, time.Now()
		fmt.Fprintln(os.Stderr, line)
	}
}

func (d *display) clear() {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
