package mariadb_test

import (
	"bufio"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/services/mariadb"
	"github.com/sqlbusrt/sqlbusrt/services/mariadb/mariadbtest"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const parentVariable = "MARIADB_TEST_PARENT_DIR"

// TestMain doubles as a parent process that a test can kill.
func TestMain(m *testing.M) {
	if dir := os.Getenv(parentVariable); dir != "" {
		_, err := mariadbtest.Serve(state.Dir(dir))
		fmt.Println(err)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDir(t *testing.T, name string) state.Dir {
	t.Helper()
	dir, err := state.Open(filepath.Join(t.TempDir(), name))
	must(t, err)
	return dir
}

// ask runs statements and returns the first value that they select.
func ask(t *testing.T, dir state.Dir, statements string) (value string) {
	t.Helper()
	config := mariadb.Config(dir)
	config.MultiStatements = true
	connector, err := mysql.NewConnector(config)
	must(t, err)
	db := sql.OpenDB(connector)
	defer db.Close()
	must(t, db.QueryRowContext(t.Context(), statements).Scan(&value))
	return value
}

func serverPid(t *testing.T, dir state.Dir) int {
	t.Helper()
	text, err := os.ReadFile(dir.Path("run", "database", "mariadbd.pid"))
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(t, err)
	return pid
}

func TestServesFromAnAwkwardFolderOverAHalfMadeDatabase(t *testing.T) {
	dir, err := state.Open(filepath.Join(t.TempDir(), strings.Repeat("it's a long: name-", 10), strings.Repeat("x", 250))[:440])
	must(t, err)
	must(t, os.MkdirAll(dir.Path("mariadb", "data.new"), 0o700))
	must(t, os.WriteFile(dir.Path("mariadb", "data.new", "ibdata1"), []byte("torn"), 0o600))
	stop, err := mariadbtest.Serve(dir)
	must(t, err)
	defer func() { must(t, stop()) }()

	if got := ask(t, dir, "SELECT concat(@@skip_networking, @@innodb_flush_log_at_trx_commit)"); got != "ON1" {
		t.Errorf("skip_networking and flush at commit are %s", got)
	}
	// Grouping by a text column makes a temporary table on disk.
	got := ask(t, dir, `CREATE TABLE t (s TEXT); INSERT INTO t VALUES ('a'), ('a'); CREATE USER u;
		CREATE TABLE `+strings.Repeat("t", 64)+` (n INT);
		ALTER TABLE t ADD n INT, ALGORITHM=COPY; SELECT count(*) FROM t GROUP BY s`)
	if got != "2" {
		t.Errorf("counted %s", got)
	}
	if _, err := mariadbtest.Serve(dir); !errors.Is(err, state.ErrClaimed) {
		t.Errorf("a second server on the folder: %v", err)
	}
}

func TestTooLongAPathIsRefused(t *testing.T) {
	_, err := mariadbtest.Serve(newDir(t, strings.Repeat("long/", 100)))
	if err == nil || !strings.Contains(err.Error(), "--dir") {
		t.Errorf("got %v", err)
	}
}

func TestServerDiesWithItsParentAndKeepsWhatWasCommitted(t *testing.T) {
	dir := newDir(t, "state")
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = append(os.Environ(), parentVariable+"="+string(dir))
	_, err := parent.StdinPipe()
	must(t, err)
	output, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the parent said %q", line)
	}
	ask(t, dir, "CREATE TABLE t (n INT); INSERT INTO t VALUES (7); SELECT 1")
	server, err := unix.PidfdOpen(serverPid(t, dir), 0)
	must(t, err)
	defer unix.Close(server)

	must(t, parent.Process.Kill())
	_ = parent.Wait()
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(server), Events: unix.POLLIN}}, -1)
	}
	stop, err := mariadbtest.Serve(dir)
	must(t, err)
	if got := ask(t, dir, "SELECT n FROM t"); got != "7" {
		t.Errorf("got %s", got)
	}
	must(t, stop())
}

func TestDeathIsReportedWithItsCause(t *testing.T) {
	dir := newDir(t, "state")
	err := mariadb.Run(t.Context(), dir, mariadb.Options{}, func() { must(t, unix.Kill(serverPid(t, dir), unix.SIGKILL)) })
	if err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("after a kill: %v", err)
	}
	must(t, os.WriteFile(dir.Path("mariadb", "data", "ib_logfile0"), []byte("damaged"), 0o600))
	if _, err := mariadbtest.Serve(dir); err == nil || !strings.Contains(err.Error(), "ib_logfile0") {
		t.Errorf("with a damaged redo log: %v", err)
	}
}

func TestFullDiskLetsTheServerStartAndATableBeDropped(t *testing.T) {
	folder := t.TempDir()
	nettest.Need(t, "a small file system", unix.Mount("tmpfs", folder, "tmpfs", 0, "size=400m"))
	defer func() { must(t, unix.Unmount(folder, unix.MNT_DETACH)) }()
	dir, err := state.Open(folder)
	must(t, err)
	filler, err := os.Create(dir.Path("filler"))
	must(t, err)
	defer filler.Close()
	fill := func() {
		for _, err := filler.Write(nil); err == nil; {
			_, err = filler.Write(make([]byte, 1<<20))
		}
	}
	const restarts = 6 // more than the ballast would last if each start used some of it up
	for i := range restarts + 1 {
		stop, err := mariadbtest.Serve(dir)
		must(t, err)
		must(t, os.WriteFile(dir.Path(fmt.Sprint("ready", i)), make([]byte, 1<<20), 0o600))
		if i == 0 {
			ask(t, dir, "CREATE TABLE old SELECT seq FROM seq_1_to_1000; SELECT 1")
		}
		if fill(); i == restarts {
			if left := ask(t, dir, "DROP TABLE old; SELECT count(*) FROM information_schema.tables WHERE table_name = 'old'"); left != "0" {
				t.Errorf("%s tables are left", left)
			}
		}
		must(t, stop())
		fill()
	}
}
