package store

import (
	"bytes"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
	"github.com/sqlbusrt/sqlbusrt/services/store/tsv"
)

// Rows are tried in groups of at most this many, and those of a refused group one by one.
const groupRows = 256

// transientCodes are the errors that say nothing about a row.
var transientCodes = []uint16{
	1020, 1205, 1206, 1213, 1637, 3572, // locks and conflicts
	3, 1004, 1005, 1016, 1021, 1024, 1026, 1030, 1114, 1197, 1598, // files, and a full disk
	1034, 1194, 1195, 1712, 1877, // a damaged table
	5, 1037, 1038, 1041, // memory
	1047, 1053, 1317, 1927, 1969, 3024, // stopped or killed
	1036, 1223, 1290, 1665, 1792, 1836, // read-only, by one setting or another
	1180, 1181, 3100, 3101, // the commit
	1153, 1412, 1615, // the packet, and a table that was altered meanwhile
}

// isRefusal reports whether err is the server's objection to a row, which waiting would not mend.
func isRefusal(err error) bool {
	if server, ok := errors.AsType[*mysql.MySQLError](err); ok {
		switch string(server.SQLState[:2]) {
		case "45": // a SIGNAL, whatever number it has chosen
			return true
		case "08": // the connection
			return false
		}
	}
	refusal, ok := errors.AsType[*Error](translate(err))
	return ok && !slices.Contains(transientCodes, refusal.Code)
}

// sift stores the rows that t takes, and sets the others aside.
func (b *Batch) sift(t *Table, samples iter.Seq[*Sample]) error {
	var rows []byte
	var members []Sample // one for each row, for its identity
	held := false
	hold := func() error {
		if held {
			return nil
		}
		held = true
		return b.hold(t)
	}
	store := func() error {
		group := slices.Collect(bytes.Lines(rows))
		verdicts, err := b.offer(t.target, group, hold)
		for i, verdict := range verdicts {
			if verdict == errRepeat {
				b.skip(&members[i])
			} else if verdict != nil {
				b.reject(t, &members[i], group[i], verdict)
			}
		}
		rows, members = rows[:0], members[:0]
		return err
	}
	for sample := range samples {
		start := len(rows)
		if rows = b.appendRow(rows, t, sample); len(rows) > start {
			members = append(members, *sample)
		}
		if len(members) == groupRows || len(rows) >= insertSize {
			if err := store(); err != nil {
				return err
			}
		}
	}
	return store()
}

// hold makes sure that a refusal is not the table's own fault: it is there, can be written and has the
// columns that the rows were made for. Its lock keeps it so until the transaction ends.
func (b *Batch) hold(t *Table) error {
	to := t.target
	if err := b.exec("INSERT IGNORE INTO " + to.table + " (" + to.columns + ") SELECT " + to.columns + " FROM " + to.table + " WHERE FALSE"); err != nil {
		return err
	}
	columns, err := b.store.columnsOf(b.ctx, t.Name)
	if err != nil {
		return err
	}
	if plan := asItIs(columns, t.fields); plan == nil || !slices.Equal(plan.Places, t.places) {
		return t.changed()
	}
	return nil
}

// errRepeat is the verdict on a row whose time, writer and number are in the table already.
var errRepeat = &Error{Code: codeDuplicateKey, Message: "the row is stored already"}

// offer stores the rows that a table takes, and gives a verdict on each, nil for those. A statement that
// fails is undone with all that its triggers did, so only the last attempt at a row has any effect.
// Before any row is judged, suspect can blame something else.
func (tx *transaction) offer(to target, rows [][]byte, suspect func() error) ([]*Error, error) {
	verdicts := make([]*Error, len(rows))
	if len(rows) == 0 {
		return nil, nil
	}
	// The savepoint is gone if an error has ended the whole transaction, and not just its statement.
	if err := tx.exec("SAVEPOINT sifting"); err != nil {
		return nil, err
	}
	if err := tx.attempt(to, rows...); !isRefusal(err) {
		return verdicts, err
	}
	if err := suspect(); err != nil {
		return nil, err
	}
	judged, err := tx.judgeInServer(to, rows, verdicts)
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		if i >= judged {
			verdicts[i], err = verdictOf(tx.attempt(to, row))
		}
		if err == nil && verdicts[i] != nil {
			verdicts[i], err = tx.excuseRepeat(to, row, verdicts[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return verdicts, tx.exec("RELEASE SAVEPOINT sifting")
}

// verdictOf splits the outcome of a row's statement into a refusal and any other error.
func verdictOf(err error) (*Error, error) {
	if !isRefusal(err) {
		return nil, err
	}
	verdict, _ := errors.AsType[*Error](translate(err))
	return verdict, nil
}

// excuseRepeat changes the verdict on a row that is in its table already.
func (tx *transaction) excuseRepeat(to target, row []byte, verdict *Error) (*Error, error) {
	if verdict.Code != codeDuplicateKey || !strings.Contains(verdict.Message, "PRIMARY") {
		return verdict, nil
	}
	// The message does not say whose key it is, and a trigger may have written to another table.
	cells := cellsOf(row)
	id := cells[len(cells)-ownCells:]
	var repeat bool
	err := tx.conn.QueryRowContext(tx.ctx, "SELECT EXISTS (SELECT 1 FROM "+to.table+" WHERE _time = ? AND _writer = ? AND _seq = ?)",
		string(id[0]), string(id[3]), string(id[4])).Scan(&repeat)
	if repeat {
		verdict = errRepeat
	}
	return verdict, err
}

// attempt stores all of the rows or none. The queue must be empty.
func (tx *transaction) attempt(to target, rows ...[]byte) error {
	tx.queue(to.insertHead())
	for _, row := range rows {
		tx.queued = append(tsv.Values(tx.queued, row), ',')
	}
	if tx.queued = tx.queued[:len(tx.queued)-1]; len(tx.queued) < tx.store.packetSize/2 {
		return tx.flush()
	}
	tx.queued = nil
	return tx.attemptLarge(to, slices.Concat(rows...))
}

// attemptLarge passes the rows through a table without triggers. If a trigger failed a load, the driver would
// close the connection, and the transaction would be lost.
func (tx *transaction) attemptLarge(to target, rows []byte) error {
	const drop = "DROP TEMPORARY TABLE IF EXISTS sqlbus_large"
	tx.queue(drop + "; CREATE TEMPORARY TABLE sqlbus_large " + schema.Options + " SELECT " + to.columns + " FROM " + to.table + " WHERE FALSE")
	err := tx.sendAll(target{"sqlbus_large", to.columns}, rows)
	if err == nil {
		err = tx.exec("INSERT INTO " + to.table + " (" + to.columns + ") SELECT " + to.columns + " FROM sqlbus_large")
	}
	_ = tx.exec(drop) // a lost connection fails the next statement too
	return err
}
