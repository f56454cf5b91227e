package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/bench/fleet/fleettest"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

// startFleet has the real rt-bench measure on a stand-in for an appliance, whose table is the file's last.
func startFleet(t *testing.T, settings string) (rig *rigtest.Rig, machine *fleettest.Appliance, fleet *rigtest.Process, folder string) {
	rig, machine, folder = rigtest.New(t), fleettest.Start(t), filepath.Join(t.TempDir(), "results")
	machine.Install("rt-bench", rig.Program("rt-bench"))
	hosts := rig.File("hosts.toml", "suites = ['wakeup']\nload = 'none'\n"+settings+machine.Table("rig"))
	return rig, machine, rig.Start("rt-bench", "fleet", hosts, "--out", folder), folder
}

func TestFleetReportsDespiteAFailedHost(t *testing.T) {
	rig, machine, fleet, folder := startFleet(t, "duration = '200ms'\nnote = \"it's <b>\"\n"+fleettest.Start(t, "plain").Table("laptop"))
	if err := fleet.Wait(); err == nil || !strings.Contains(fleet.Stderr(), "1 of 2 hosts failed: laptop") {
		t.Errorf("it ended with %v", err)
	}
	machine.ExpectBoots("stock rt")
	run, err := result.Read(filepath.Join(folder, "rig-stock.json"))
	rig.Must(err)
	if run.Label != "rig stock" || run.Find("wakeup", "").Count == 0 || !strings.Contains(strings.Join(run.Notes, ""), "it's <b>") {
		t.Errorf("got %+v", run)
	}
	for _, name := range []string{"report.html", "overview.svg"} {
		content, err := os.ReadFile(filepath.Join(folder, name))
		for _, want := range []string{"rig rt", "rig stock", "laptop: left alone"} {
			if !strings.Contains(string(content), want) {
				t.Errorf("%s lacks %q (%v)", name, want, err)
			}
		}
	}
	if !strings.Contains(fleet.Stdout(), "÷ rig rt") {
		t.Errorf("it printed:\n%s", fleet.Stdout())
	}

	rig.Refuses([]string{"rt-bench", "fleet", filepath.Join(rig.Dir, "hosts.toml"), "--out", folder}, "earlier results are never replaced")
	machine.ExpectBoots("stock rt")
}

func TestFleetKeepsTheRunningSuiteWhenItsTerminalCloses(t *testing.T) {
	rig, machine, fleet, folder := startFleet(t, "duration = '30s'\n")
	fleet.Await("left  wakeup")
	fleet.Signal(syscall.SIGHUP)
	if err := fleet.Wait(); err == nil || !strings.Contains(fleet.Stderr(), "rt-bench: interrupted") {
		t.Errorf("it ended with %v", err)
	}
	machine.ExpectBoots("stock rt")
	run, err := result.Read(filepath.Join(folder, "rig-stock.json"))
	rig.Must(err)
	if page, err := os.ReadFile(filepath.Join(folder, "report.html")); !run.Interrupted || !strings.Contains(string(page), "The fleet was interrupted") {
		t.Errorf("got %+v, and a report without the interrupt (%v)", run, err)
	}
}
