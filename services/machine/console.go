package machine

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/services/machine/boot"
)

// chooseConsoles takes full effect at the next boot, since GRUB and the kernel have already chosen.
func (s *setup) chooseConsoles() error {
	if s.report.NoSerial = !s.settings.Machine.SerialConsole; s.running.Trial {
		return nil
	}
	return boot.ChangeEnv(func(e *boot.Env) {
		if e.Serial = ""; s.report.NoSerial {
			e.Serial = "off"
		}
	})
}

// console is a terminal that may not exist. Nobody logs in on it: there are no passwords.
type console struct {
	file   *os.File
	prefix string
	shown  string
	asked  atomic.Bool // Enter was pressed, as by somebody who has just plugged in a serial cable
}

func openConsole(path, prefix string) *console {
	c := &console{prefix: prefix}
	c.file, _ = os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK, 0) // a nil file refuses every call
	go func() {
		for line := make([]byte, 256); ; c.asked.Store(true) {
			if _, err := c.file.Read(line); errors.Is(err, io.EOF) { // somebody pressed Ctrl-D
				time.Sleep(watchEvery)
			} else if err != nil {
				return
			}
		}
	}()
	return c
}

func (c *console) show(text string) {
	if c.asked.Swap(false) || text != c.shown {
		_ = c.file.SetWriteDeadline(time.Now().Add(watchEvery))
		if _, err := c.file.WriteString(c.prefix + text); err == nil {
			c.shown = text
		}
	}
}
