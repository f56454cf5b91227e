package main

import (
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

const redrawEvery = 100 * time.Millisecond

// progressMeter shows how far a file has got: as a bar on a terminal, and elsewhere as a line now and then.
type progressMeter struct {
	out      io.Writer
	terminal bool
	name     string

	bar    *progressbar.ProgressBar
	logged time.Time
}

func (m *progressMeter) show(now time.Time, checking bool, done, size int64) {
	doing := "publishing"
	if checking {
		doing = "checking"
	}
	switch {
	case done >= size:
		m.clear()
	case m.terminal:
		if m.bar == nil {
			m.bar = progressbar.NewOptions64(size, progressbar.OptionSetWriter(m.out), progressbar.OptionSetDescription(doing),
				progressbar.OptionShowBytes(true), progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(redrawEvery))
		}
		_ = m.bar.Set64(done) // it only draws
	case now.Sub(m.logged) >= logEvery:
		m.logged = now
		fmt.Fprintf(m.out, "%s %s: %d%%\n", doing, m.name, 100*done/size)
	}
}

// clear makes room for a message. The next show draws a new bar.
func (m *progressMeter) clear() {
	if m.bar != nil {
		_ = m.bar.Finish()
		m.bar = nil
	}
}
