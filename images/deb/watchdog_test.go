package deb_test

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/journal"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const ping = "WATCHDOG=1"

// expectPings waits for more pings than one timeout's worth, from each of the units.
func (m *machine) expectPings(when string, units map[string]*unit) {
	before := map[string]int{}
	for name, u := range units {
		before[name] = u.heard(ping)
	}
	for _, name := range slices.Sorted(maps.Keys(units)) {
		m.Eventually(name+" pinging "+when, func() bool { return units[name].heard(ping) > before[name]+5 })
	}
}

func TestOnlyAHungServiceStopsPinging(t *testing.T) {
	m := install(rigtest.New(t), "[journal]\nmax_size = '1MiB'\n")
	units := m.startAll()
	m.expectPings("when idle", units)

	text, err := os.ReadFile(m.Dir + "/run/database/mariadbd.pid")
	m.Must(err)
	server, err := strconv.Atoi(strings.TrimSpace(string(text)))
	m.Must(err)
	m.Must(syscall.Kill(server, syscall.SIGSTOP))
	database := units[service.Database]
	delete(units, service.Database)
	pub := m.Start("sqlbus", "pub", "t", m.File("t.csv", "text\n"+strings.Repeat(strings.Repeat("x", 1000)+"\n", 3000)))
	m.Eventually("a full journal", func() bool {
		report, err := journal.Ask(t.Context(), state.Dir(m.Dir))
		return err == nil && strings.Contains(report.Fault, "full")
	})
	silentAt := database.heard(ping)
	m.expectPings("with a hung database and a full journal", units)
	if database.heard(ping) > silentAt+1 {
		t.Error("the hung database pings")
	}
	m.Must(syscall.Kill(server, syscall.SIGCONT))
	pub.Output()
	m.expectPings("once it answers again", map[string]*unit{service.Database: database})

	m.Must(database.Stop())
	for _, name := range []string{service.Ingest, service.Journal} {
		m.Must(units[name].Stop())
		delete(units, name)
		m.expectPings("without "+name, units)
	}
}
