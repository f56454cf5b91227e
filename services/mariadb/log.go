package mariadb

import (
	"bufio"
	"io"
	"math"
	"os"
	"strings"
)

const (
	logLimit   = 8 << 20
	causeLines = 3
)

// logSection is the part of the server's log that one run wrote.
type logSection struct {
	path  string
	start int64
}

// openLog opens the log for appending, first moving a large one aside.
func openLog(path string) (*os.File, logSection, error) {
	section := logSection{path: path}
	if info, err := os.Stat(path); err == nil {
		if info.Size() < logLimit || os.Rename(path, path+".old") != nil {
			section.start = info.Size()
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return file, section, err
}

// cause quotes the first errors of the section's last burst: later ones only follow from them.
func (s logSection) cause() string {
	file, err := os.Open(s.path)
	if err != nil {
		return err.Error()
	}
	defer file.Close()
	var burst []string
	var burstMinute string
	for lines := bufio.NewScanner(io.NewSectionReader(file, s.start, math.MaxInt64)); lines.Scan(); {
		stamp, message, found := strings.Cut(lines.Text(), "ERROR")
		if !found {
			continue
		}
		if minute := stamp[:min(len(stamp), len("2006-01-02 15:04"))]; minute != burstMinute && stamp != "" {
			burst, burstMinute = nil, minute
		}
		if len(burst) < causeLines {
			burst = append(burst, strings.TrimLeft(message, "]: "))
		}
	}
	if burst == nil {
		return "it logged no error"
	}
	return strings.Join(burst, "; ")
}
