package store

import (
	"fmt"
	"strings"
	"testing"
)

func TestQueryAccountCanOnlyReadTheSchema(t *testing.T) {
	f := newFixture(t)
	r := f.reader()
	l, err := r.dialer.dial(t.Context())
	must(t, err)
	defer l.close()
	var grants result
	_, err = l.run(t.Context(), "SHOW GRANTS", nil, &grants)
	must(t, err)
	want := "GRANT SELECT ON `" + strings.ReplaceAll(f.config.DBName, "_", `\_`) + "`.* TO"
	if len(grants.rows) != 2 || !strings.HasPrefix(grants.rows[0], "GRANT USAGE ON *.*") || !strings.HasPrefix(grants.rows[1], want) {
		t.Errorf("got %q", grants.rows)
	}
}

func TestOwnerWhoCannotCreateAccountsIsToldWhatToConfigure(t *testing.T) {
	f := newFixture(t)
	const password = "Swordfish-9"
	host := f.run("SELECT substring_index(current_user(), '@', -1)").rows[0]
	f.run("CREATE USER sqlbus_test_owner@`" + host + "` IDENTIFIED BY '" + password + "'")
	defer f.run("DROP USER sqlbus_test_owner@`" + host + "`")
	f.run("GRANT ALL ON " + f.config.DBName + ".* TO sqlbus_test_owner@`" + host + "`")
	dsn := fmt.Sprintf("sqlbus_test_owner:%s@%s(%s)/%s", password, f.config.Net, f.config.Addr, f.config.DBName)

	_, err := OpenReader(t.Context(), Target{Dir: f.target.Dir, DSN: dsn})
	if err == nil || !strings.Contains(err.Error(), "query_dsn") {
		t.Errorf("got %v", err)
	}
	r, err := OpenReader(t.Context(), Target{DSN: dsn, QueryDSN: dsn + "?parseTime=true&sql_mode=ANSI_QUOTES"})
	must(t, err)
	defer r.Close()
	var got result
	must(t, r.Select(t.Context(), `SELECT "text", DATE '2020-01-02'`, nil, &got))
	if got.rows[0] != "text|2020-01-02" {
		t.Errorf("got %q", got.rows)
	}
}

func TestPasswordStaysOutOfErrors(t *testing.T) {
	socket := t.TempDir() + "/none"
	for _, dsn := range []string{"me:secret", "me:secret/db", "me:a/%secret", "me:secret(x)/db", "me:secret@unix(" + socket + ")/db"} {
		target := Target{DSN: dsn, QueryDSN: dsn}
		_, openErr := Open(t.Context(), target)
		_, readErr := OpenReader(t.Context(), target)
		if said := fmt.Sprint(openErr, readErr, target); openErr == nil || readErr == nil || strings.Contains(said, "secret") {
			t.Errorf("%s: %s", dsn, said)
		}
	}
}
