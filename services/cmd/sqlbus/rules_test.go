package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

const accountedQuery = "SELECT count(*) + (SELECT coalesce(sum(count), 0) FROM sqlbus_gaps) FROM counted"

type numbered struct {
	N       int64
	Padding []byte
}

// counter writes samples that carry their own sequence number.
type counter struct {
	*sqlbusrt.Writer[numbered]
	rig     *rigtest.Rig
	written int64
}

func newCounter(rig *rigtest.Rig, options ...sqlbusrt.Option) *counter {
	w, err := sqlbusrt.NewWriter[numbered](rig.Connect(), "counted", options...)
	rig.Must(err)
	return &counter{Writer: w, rig: rig}
}

func (c *counter) write(count, padding int) {
	c.rig.T.Helper()
	for range count {
		c.written++
		c.rig.Must(c.Write(numbered{c.written, make([]byte, padding)}))
	}
}

// expectAccounted checks that each number is stored once or counted, and which causes there are.
func (c *counter) expectAccounted(causes string) {
	c.rig.T.Helper()
	c.rig.Eventually("every number in a table", func() bool {
		_ = c.FlushVisible(c.rig.T.Context()) // the tables are the judge
		return c.rig.Query(accountedQuery) == fmt.Sprint(c.written)
	})
	c.rig.Expect("SELECT count(*) - count(DISTINCT n), sum(n <> _seq) FROM counted", "0,0")
	c.rig.Expect("SELECT count(*) FROM counted JOIN sqlbus_gaps ON _seq BETWEEN first_seq AND last_seq", "0")
	c.rig.Expect("SELECT DISTINCT cause FROM sqlbus_gaps ORDER BY 1", causes)
}

func TestWriterThatWasThereFirstIsRecordedFromItsBacklog(t *testing.T) {
	rig := rigtest.New(t)
	c := newCounter(rig, sqlbusrt.Backlog(64<<10))
	c.write(10000, 0)
	rig.Up("")
	if err := c.Flush(t.Context()); !errors.Is(err, sqlbusrt.ErrLost) {
		t.Errorf("after an overflow Flush gave %v", err)
	}
	c.write(1, 0)
	rig.Must(c.Flush(t.Context()))
	c.expectAccounted("before_match")
}

func TestNothingIsLostOrRepeatedWhenAServiceIsKilled(t *testing.T) {
	rig := rigtest.New(t)
	rig.Up("")
	c := newCounter(rig)
	for _, name := range []string{service.Ingest, service.Journal, service.Insert, service.Discover, service.Database, service.Ingest} {
		c.write(10000, 16)
		rig.Signal(name, syscall.SIGKILL)
		c.write(10000, 16)
		rig.Must(c.Flush(t.Context()))
	}
	rig.Eventually("health", func() bool { return rig.Start("sqlbus", "status").Wait() == nil })
	c.expectAccounted("")
}

func TestFlushedSamplesSurviveTheDeathOfEverything(t *testing.T) {
	rig := rigtest.New(t)
	up := rig.Up("")
	rig.Signal(service.Insert, syscall.SIGSTOP)
	c := newCounter(rig)
	c.write(5000, 0)
	rig.Must(c.Flush(t.Context()))
	up.Signal(syscall.SIGKILL)
	rig.Up("") // this fails if a service has outlived its supervisor
	c.expectAccounted("")
}

func TestStalledJournalSlowsNoWriterAndTheLossIsCounted(t *testing.T) {
	rig := rigtest.New(t)
	rig.Up("[ingest]\nring = '1MiB'\n")
	c := newCounter(rig)
	c.write(1, 0)
	rig.Must(c.Flush(t.Context()))
	rig.Signal(service.Journal, syscall.SIGSTOP)
	for range 40 { // four rings' worth, at a pace that ingest can follow
		c.write(100, 1000)
		time.Sleep(5 * time.Millisecond)
	}
	rig.Signal(service.Journal, syscall.SIGCONT)
	if err := c.Flush(t.Context()); !errors.Is(err, sqlbusrt.ErrLost) {
		t.Errorf("Flush gave %v", err)
	}
	c.expectAccounted("overflow")
	if status := rig.Run("sqlbus", "status", "topics"); !strings.Contains(status, "overflow:") {
		t.Errorf("status:\n%s", status)
	}
}

func TestLosslessTopicWaitsForAStalledJournal(t *testing.T) {
	rig := rigtest.New(t)
	rig.Up("[ingest]\nring = '1MiB'\n[record]\nlossless = ['count*']\n")
	c := newCounter(rig, sqlbusrt.Backlog(1<<20))
	c.write(1, 0)
	rig.Must(c.Flush(t.Context()))
	rig.Signal(service.Journal, syscall.SIGSTOP)
	journal := rig.PID(service.Journal)
	time.AfterFunc(500*time.Millisecond, func() { _ = syscall.Kill(journal, syscall.SIGCONT) })
	c.write(10000, 1000)
	rig.Must(c.Flush(t.Context()))
	c.expectAccounted("")
}

// A trigger's error that asks for patience, as a full disk does, stands for a table that cannot be written.
const diskIsFull = " FOR EACH ROW SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1021"

func TestRowsOfATableThatCannotBeWrittenWaitInTheJournal(t *testing.T) {
	rig := rigtest.New(t)
	rig.Up("")
	rig.Pipe(numberedRows(2), "sqlbus", "pub", "t")
	rig.Run("sqlbus", "sql", "CREATE TRIGGER refuse BEFORE INSERT ON t"+diskIsFull)
	rig.Refuses([]string{"sqlbus", "pub", "t", rig.File("t.csv", numberedRows(3))}, "refuses", "3 rows were recorded")
	rig.Refuses([]string{"sqlbus", "status"}, `cannot store "t"`)
	rig.Run("sqlbus", "sql", "DROP TRIGGER refuse")
	rig.Eventually("the rows", func() bool { return rig.Query("SELECT count(*) FROM t") == "5" })
	rig.Expect("SELECT count(*) FROM sqlbus_rejected", "0")
}

func TestFullJournalCountsItsLossAndKeepsTheRingAcrossAStop(t *testing.T) {
	rig := rigtest.New(t)
	const small = "[journal]\nmax_size = '1MiB'\n[ingest]\nring = '1MiB'\n"
	up := rig.Up(small)
	c := newCounter(rig)
	c.write(1, 0)
	rig.Must(c.FlushVisible(t.Context()))
	rig.Run("sqlbus", "sql", "CREATE TRIGGER refuse BEFORE INSERT ON counted"+diskIsFull)
	for range 40 {
		c.write(100, 1000)
		time.Sleep(5 * time.Millisecond)
	}
	c.Close()
	rig.Refuses([]string{"sqlbus", "status"}, "journal is full")
	rig.Must(up.Stop())
	rig.Up(small)
	rig.Run("sqlbus", "sql", "DROP TRIGGER refuse")
	rig.Eventually("every number in a table", func() bool { return rig.Query(accountedQuery) == fmt.Sprint(c.written) })
	rig.Expect("SELECT DISTINCT cause FROM sqlbus_gaps WHERE cause <> 'overflow'", "journal_full")
}

func TestJournalOnAFullDiskFreesItself(t *testing.T) {
	rig := rigtest.New(t)
	folder := filepath.Join(rig.Dir, "journal")
	rig.Must(os.Mkdir(folder, 0o700))
	nettest.Need(t, "a small file system", syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=1600k"))
	t.Cleanup(func() { rig.Must(syscall.Unmount(folder, syscall.MNT_DETACH)) })
	rig.Up("")
	for range 4 { // each leaves a segment too small to be freed in the ordinary way
		rig.Pipe(numberedRows(4000), "sqlbus", "pub", "t")
	}
	rig.Expect("SELECT count(*) FROM t", "16000")
}
