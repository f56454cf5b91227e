package machine

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"time"
)

const watchEvery = 2 * time.Second

// Watch keeps the screen up to date, and the services on the bus interface's present address, until ctx ends.
func Watch(ctx context.Context) error {
	screen, err := NewScreen()
	if err != nil {
		return err
	}
	const clearScreen = "\033[H\033[J\n"
	consoles := []*console{openConsole("/dev/tty1", clearScreen)}
	if !screen.report.NoSerial {
		consoles = append(consoles, openConsole("/dev/ttyS0", "\n"))
	}
	var bus busFollower
	for tick := time.Tick(watchEvery); ; {
		if screen.config != nil {
			bus.follow(screen.config.Bus.Interface)
		}
		text := screen.String()
		for _, c := range consoles {
			c.show(text)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

// busFollower remembers the bus interface as it last was.
type busFollower struct {
	linked  bool
	address string
}

func (b *busFollower) follow(name string) {
	i, err := net.InterfaceByName(name)
	if err != nil {
		b.linked = false
		return
	}
	// A driver makes its interrupts and their threads when the interface comes up.
	linked := i.Flags&net.FlagRunning != 0
	if linked && !b.linked {
		warn(run("systemctl", "reload-or-restart", "--no-block", "sqlbus-tune.service"))
	}
	b.linked = linked
	// Without any address the services keep trying by themselves. With one, they have announced it to their peers.
	if address := strings.Join(addresses(*i), " "); address != "" && address != b.address {
		if b.address != "" {
			warn(run("systemctl", "try-restart", "--no-block", "sqlbus-ingest", "sqlbus-discover", "sqlbus-query"))
		}
		b.address = address
	}
}

func warn(err error) {
	if err != nil {
		slog.Warn("following the bus interface", "error", err)
	}
}
