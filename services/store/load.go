package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sqlbusrt/sqlbusrt/services/store/tsv"
)

const (
	insertSize = 512 << 10
	// Below this size, an INSERT that travels with the COMMIT is quicker than a load and its round trips.
	fewRows = 8 << 10
	// outcomeQuery rides along with a load, since the driver drops its warnings. In MySQL, any SELECT clears them.
	outcomeQuery = "; GET DIAGNOSTICS @stored = ROW_COUNT; SHOW WARNINGS LIMIT 1; SELECT @stored"
)

// streams numbers the loads, for the driver's process-wide register of readers.
var streams atomic.Int64

// target is a table and a list of its columns, both as SQL.
type target struct{ table, columns string }

// chunks are runs of whole tsv rows, each valid until the next. All but the last have at least chunkSize.
type chunks = iter.Seq[[]byte]

// literal quotes text for a statement.
func literal(text string) string {
	cell := tsv.Text([]byte{'\''}, text)
	cell[len(cell)-1] = '\''
	return string(cell)
}

func (tx *transaction) sendAll(to target, rows []byte) error {
	if len(rows) == 0 {
		return nil
	}
	return tx.send(to, slices.Values([][]byte{rows}))
}

// send stores rows by LOAD DATA where they are many and the server allows it, and by INSERT elsewhere.
func (tx *transaction) send(to target, rows chunks) error {
	next, stop := iter.Pull(rows)
	defer stop()
	first, _ := next()
	if len(first) >= fewRows && !tx.store.noInfile.Load() {
		stream := &chunkReader{next: next, rest: first, rows: countRows(first)}
		// Once rows have been read, such a code is a trigger's, and the rows cannot be had again.
		if err := tx.loadData(to, stream); stream.begun || !hasCode(err, codeCommandNotAllowed, codeMySQLNoInfile, codeMariaDBNoInfile) {
			return err
		}
		tx.store.noInfile.Store(true)
	}
	for chunk, more := first, true; more; chunk, more = next() {
		if err := tx.insert(to, chunk); err != nil {
			return err
		}
	}
	return nil
}

// loadData encodes each chunk while the server works on those in the socket's buffer. With LOCAL the server
// turns errors into warnings, so it checks that each row was stored as it is.
func (tx *transaction) loadData(to target, stream *chunkReader) error {
	if err := tx.flush(); err != nil {
		return err
	}
	name := "sqlbus" + strconv.FormatInt(streams.Add(1), 10)
	mysql.RegisterReaderHandler(name, func() io.Reader { return stream })
	defer mysql.DeregisterReaderHandler(name)
	rows, err := tx.conn.QueryContext(tx.ctx, "LOAD DATA LOCAL INFILE 'Reader::"+name+"' IGNORE INTO TABLE "+to.table+
		" CHARACTER SET binary ("+to.columns+")"+outcomeQuery)
	if err != nil {
		return err
	}
	defer rows.Close()
	if rows.Next() {
		var warning Error
		return cmp.Or(rows.Scan(new(string), &warning.Code, &warning.Message), error(&warning))
	}
	if !rows.NextResultSet() || !rows.Next() {
		return cmp.Or(rows.Err(), io.ErrUnexpectedEOF)
	}
	var stored int64
	if err := rows.Scan(&stored); err != nil || stored == stream.rows {
		return err
	}
	return &Error{Message: fmt.Sprintf("the server stored %d of %d rows", stored, stream.rows)}
}

type chunkReader struct {
	next  func() ([]byte, bool)
	rest  []byte
	rows  int64
	begun bool
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if r.begun = true; len(r.rest) == 0 {
		var more bool
		if r.rest, more = r.next(); !more {
			return 0, io.EOF
		}
		r.rows += countRows(r.rest)
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func countRows(chunk []byte) int64 { return int64(bytes.Count(chunk, []byte{'\n'})) }

func (to target) insertHead() string {
	return "INSERT INTO " + to.table + " (" + to.columns + ") VALUES "
}

// insert queues rows, and sends the queue whenever it is long enough.
func (tx *transaction) insert(to target, rows []byte) error {
	limit, open := min(insertSize, tx.store.packetSize/2), false
	var values []byte
	for row := range bytes.Lines(rows) {
		if values = tsv.Values(values[:0], row); len(tx.queued)+len(values) > limit {
			if err := tx.flush(); err != nil {
				return err
			}
			open = false
		}
		if open {
			tx.queued = append(tx.queued, ',')
		} else {
			tx.queue(to.insertHead())
		}
		tx.queued, open = append(tx.queued, values...), true
	}
	if len(tx.queued) > limit {
		return tx.flush()
	}
	return nil
}

// canSend reports whether a row can reach the server.
func (tx *transaction) canSend(to target, row []byte) bool {
	return !tx.store.noInfile.Load() || tx.canInsert(to, row)
}

// canInsert reports whether an INSERT of a row fits one packet, as a load need not.
func (tx *transaction) canInsert(to target, row []byte) bool {
	const framing = 16
	return len(row) < chunkSize || len(to.insertHead())+len(tsv.Values(nil, row))+framing <= tx.store.packetSize
}

// BareLoad is the baseline for benchmarks. It encodes all the samples first, then stores them in t and
// returns how long the server took to load and commit them.
func (s *Store) BareLoad(ctx context.Context, t *Table, samples iter.Seq[*Sample]) (time.Duration, error) {
	if err := t.refit(); err != nil {
		return 0, err
	}
	b, err := s.Begin(ctx, Position{})
	if err != nil {
		return 0, err
	}
	defer b.Rollback()
	var rows [][]byte
	for chunk := range b.encode(t, samples) {
		rows = append(rows, slices.Clone(chunk))
	}
	start := time.Now()
	if err = b.send(t.target, slices.Values(rows)); err == nil {
		err = b.commit()
	}
	return time.Since(start), failed("load table "+t.Name, err)
}
