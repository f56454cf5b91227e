package deb_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

const rows = "n\n1\n2\n3\n"

func TestUnitsAreValidAndStopInOrder(t *testing.T) {
	rig := rigtest.New(t)
	m := &machine{rig, unpack(rig)}
	for i, name := range service.StopOrder {
		for _, later := range service.StopOrder[i+1:] {
			if !slices.Contains(m.setting(name, "After"), "sqlbus-"+later+".service") {
				t.Errorf("%s may stop after %s", name, later)
			}
		}
	}
	units, err := filepath.Glob(filepath.Join(m.root, "lib/systemd/system/*"))
	m.Must(err)
	m.Must(os.WriteFile(filepath.Join(m.root, "lib/systemd/system/sysinit.target"), []byte("[Unit]\nDefaultDependencies=no\n"), 0o644))
	verify := m.Start("systemd-analyze", append([]string{"verify", "--man=no", "--root", m.root}, units...)...)
	if said := verify.Output() + verify.Stderr(); said != "" {
		t.Error(said)
	}
}

func TestServicesWorkTogetherAsTheirOwnUsers(t *testing.T) {
	recorder, sensor := rigtest.Pair(t)
	m := install(recorder, "[ingest]\nport = 'raw'\n")
	sensor.Dir = m.Dir
	units := m.startAll()
	sensor.Pipe(rows, "sqlbus", "pub", "t")
	m.Pipe(rows, "sqlbus", "pub", "t")
	m.Run("sqlbus", "sql", "CREATE VIEW v AS SELECT sum(n) FROM t")
	m.Expect("SELECT * FROM v", "12")
	m.Refuses([]string{"sqlbus", "up"}, "systemctl")
	m.Refuses([]string{"sqlbus", "serve", "journal"}, "systemctl")
	if status := m.Run("sqlbus", "status"); !strings.Contains(status, "ebpf") {
		t.Errorf("status:\n%s", status)
	}
	m.expectNoFilesOfRoot()
	m.expectAccess()

	for _, name := range service.StopOrder {
		m.Must(units[name].Stop())
	}
	m.boot(62000)
	m.startAll()
	m.Pipe(rows, "sqlbus", "pub", "t")
	m.Expect("SELECT * FROM v", "18")
}

func TestOnlyRootAddsTypesAndTheServicesReadThem(t *testing.T) {
	m := install(rigtest.New(t), "")
	sqlbus, file := filepath.Join(m.root, "usr/bin/sqlbus"), m.File("a.idl", "struct A { long depth; };")
	if denied := m.as(service.Insert, sqlbus, "types", "add", file); denied.Wait() == nil || !strings.Contains(denied.Stderr(), "is root") {
		t.Errorf("a service added a type, or said %q", denied.Stderr())
	}
	m.Run("sh", "-c", `umask 077 && exec "$@"`, "sh", sqlbus, "types", "add", file)
	m.boot(62000)
	if fields := m.as(service.Insert, sqlbus, "types", "show", "A").Output(); !strings.Contains(fields, "depth") {
		t.Errorf("insert sees\n%s", fields)
	}
}

func (m *machine) expectNoFilesOfRoot() {
	m.Must(filepath.Walk(m.Dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && info.Sys().(*syscall.Stat_t).Uid == 0 && info.Name() != "site.key" {
			m.T.Errorf("%s is root's", path)
		}
		return nil // the services remove files meanwhile
	}))
}

func (m *machine) expectAccess() {
	for check, want := range map[string][]string{
		"-r site.key":                   service.StopOrder,
		"-w site.key":                   nil,
		"-w .":                          nil,
		"-w run/database/mariadbd.sock": {service.Query, service.Worker, service.Insert, service.Database},
		"-r journal/format":             {service.Discover, service.Journal, service.Insert},
		"-r mariadb/data":               {service.Database},
		"-r secrets/query-password":     {service.Worker},
	} {
		flag, path, _ := strings.Cut(check, " ")
		got := slices.DeleteFunc(slices.Clone(service.StopOrder), func(name string) bool {
			return m.as(name, "test", flag, filepath.Join(m.Dir, path)).Wait() != nil
		})
		if !slices.Equal(got, want) {
			m.T.Errorf("test %s holds for %v, want %v", check, got, want)
		}
	}
}

func TestOnlyTheConfiguredServicesStart(t *testing.T) {
	m := install(rigtest.New(t), "")
	for services, want := range map[string]string{
		"[]": "[]", "['query']": "[database query query-worker]", "['record']": "[database discover ingest insert journal]",
	} {
		m.File("../../../etc/sqlbus/test.toml", "services = "+services)
		units := m.startAll()
		if got := fmt.Sprint(slices.Sorted(maps.Keys(units))); got != want {
			t.Errorf("%s started %s", services, got)
		}
		m.Run("sqlbus", "status")
		for _, u := range units {
			m.Must(u.Stop())
		}
	}
}
