package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/mariadb"
	"github.com/sqlbusrt/sqlbusrt/services/mariadb/mariadbtest"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

func TestQueriesNeedTheSiteKeyAndOnlyRead(t *testing.T) {
	t.Parallel()
	rig := rigtest.New(t)
	rig.Up("")
	guest := rig.Elsewhere()
	guest.Pipe(numberedRows(3), "sqlbus", "pub", "t")
	guest.Refuses([]string{"sqlbus", "query", "SELECT 1"}, "needs the site key")
	guest.With("SQLBUS_KEY_FILE="+guest.File("copied.key", rig.Run("sqlbus", "key", "export"))).Expect("SELECT count(*) FROM t", "3")

	stranger := guest.With("SQLBUS_KEY_FILE=" + guest.File("other.key", strings.Repeat("ab", 32)))
	stranger.Refuses([]string{"sqlbus", "query", "SELECT 1"}, "another site key")
	stranger.Refuses([]string{"sqlbus", "pub", "t", guest.File("t.csv", numberedRows(1))}, "another site key")

	for _, statement := range []string{"DELETE FROM t", "SELECT 1; DELETE FROM t", "SELECT * FROM t FOR UPDATE", "SELECT * FROM mysql.user"} {
		rig.Refuses([]string{"sqlbus", "query", statement})
	}
	rig.Expect("SELECT count(*) FROM t", "3")
}

func TestSeveralRecorders(t *testing.T) {
	t.Parallel()
	first := rigtest.New(t)
	first.Up("[bus]\nnode = 'first'\n")
	otherSite := first.Elsewhere()
	otherSite.Up("[bus]\nnode = 'other'\n")
	first.Run("sqlbus", "sql", "CREATE VIEW whoami AS SELECT 'first'")
	first.Expect("SELECT * FROM whoami", "first")
	otherSite.Refuses([]string{"sqlbus", "query", "SELECT * FROM whoami"}, "doesn't exist")

	second := first.Elsewhere().With("SQLBUS_KEY_FILE=" + filepath.Join(first.Dir, "site.key"))
	second.Up("[bus]\nnode = 'second'\n")
	first.Refuses([]string{"sqlbus", "query", "SELECT 1"}, `"first", "second"`, "--node")
	first.Refuses([]string{"sqlbus", "query", "--node", "third", "SELECT 1"}, `"third"`, `"first", "second"`)
	first.Pipe(numberedRows(3), "sqlbus", "pub", "t")
	for _, node := range []string{"first", "second"} {
		if got := first.Run("sqlbus", "query", "--node", node, "--format", "csv", "SELECT count(*) AS n FROM t"); got != "n\n3\n" {
			t.Errorf("%s answered %q", node, got)
		}
	}
}

func TestOpenServiceNeedsNoKey(t *testing.T) {
	t.Parallel()
	rig := rigtest.New(t)
	rig.Up("[query]\nopen = true\n")
	rig.Elsewhere().Expect("SELECT 1 + 1", "2")
	rig.Elsewhere().Refuses([]string{"sqlbus", "query", "CREATE TABLE t (n INT)"}, "SELECT")
	rig.Expect("SELECT count(*) FROM sqlbus_topics", "0")
}

func TestOutsideDatabase(t *testing.T) {
	t.Parallel()
	rig := rigtest.New(t)
	server := mariadb.Config(mariadbtest.Start(t))
	rig.Up("[database]\ndsn = '" + server.FormatDSN() + "'\n")
	rig.Pipe(numberedRows(3), "sqlbus", "pub", "t")
	rig.Expect("SELECT sum(n) FROM t", "6")
	if status := rig.Run("sqlbus", "status"); strings.Contains(status, "database") {
		t.Errorf("a private database is running:\n%s", status)
	}
}

func TestUpRunsOnlyTheConfiguredServices(t *testing.T) {
	t.Parallel()
	rig := rigtest.New(t)
	up := rig.Up("services = ['record']\n")
	rig.Pipe(numberedRows(3), "sqlbus", "pub", "t")
	rig.Refuses([]string{"sqlbus", "query", "SELECT 1"}, "no query service")
	rig.Must(up.Stop())
	rig.Up("services = ['query']\n")
	rig.Expect("SELECT sum(n) FROM t", "6")
	if status := rig.Run("sqlbus", "status"); strings.Contains(status, "ingest") || rig.PID("ingest") != 0 {
		t.Errorf("ingest is running:\n%s", status)
	}
}
