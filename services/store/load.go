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
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sqlbusrt/sqlbusrt/services/store/tsv"
)

const (
	insertSize = 512 << 10
	// outcomeQuery rides along with a load, since the driver drops its warnings. In MySQL, any SELECT clears them.
	outcomeQuery = "; GET DIAGNOSTICS @stored = ROW_COUNT; SHOW WARNINGS; SELECT @stored, @@warning_count"
)

// streams numbers the loads, for the driver's process-wide register of readers.
var streams atomic.Int64

// target is a table and a list of its columns, both as SQL.
type target struct{ table, columns string }

// chunks are runs of whole tsv rows, each valid until the next.
type chunks = iter.Seq[[]byte]

// send stores rows by LOAD DATA where the server allows it, and by INSERT elsewhere.
func (b *Batch) send(to target, rows chunks) error {
	if !b.store.noInfile.Load() {
		err := b.loadData(to, rows)
		if !hasCode(err, codeCommandNotAllowed, codeMySQLNoInfile, codeMariaDBNoInfile) {
			return err
		}
		b.store.noInfile.Store(true) // the refusal came before any row was read
	}
	return b.insert(to, rows)
}

// loadData encodes each chunk while the server works on those in the socket's buffer.
func (b *Batch) loadData(to target, rows chunks) error {
	next, stop := iter.Pull(rows)
	defer stop()
	stream := &chunkReader{next: next}
	name := "sqlbus" + strconv.FormatInt(streams.Add(1), 10)
	mysql.RegisterReaderHandler(name, func() io.Reader { return stream })
	defer mysql.DeregisterReaderHandler(name)
	return b.write("LOAD DATA LOCAL INFILE 'Reader::"+name+"' IGNORE INTO TABLE "+to.table+
		" CHARACTER SET binary ("+to.columns+")", &stream.rows)
}

type chunkReader struct {
	next func() ([]byte, bool)
	rest []byte
	rows int64
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		var more bool
		if r.rest, more = r.next(); !more {
			return 0, io.EOF
		}
		r.rows += int64(bytes.Count(r.rest, []byte{'\n'}))
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func (to target) insertHead() string {
	return "INSERT IGNORE INTO " + to.table + " (" + to.columns + ") VALUES "
}

func (b *Batch) insert(to target, rows chunks) error {
	head, limit := to.insertHead(), min(insertSize, b.store.packetSize/2)
	var list, values []byte
	var count int64
	flush := func() error {
		if count == 0 {
			return nil
		}
		err := b.write(head+string(list[1:]), &count)
		list, count = list[:0], 0
		return err
	}
	for chunk := range rows {
		for row := range bytes.Lines(chunk) {
			values = tsv.Values(values[:0], row)
			if len(list)+len(values) > limit {
				if err := flush(); err != nil {
					return err
				}
			}
			list = append(append(list, ','), values...)
			count++
		}
	}
	return flush()
}

// canSend reports whether a row can reach the server: an INSERT, unlike a load, has to fit one packet.
func (b *Batch) canSend(to target, row []byte) bool {
	if len(row) < chunkSize || !b.store.noInfile.Load() {
		return true
	}
	const framing = 16
	return len(to.insertHead())+len(tsv.Values(nil, row))+len(outcomeQuery)+framing <= b.store.packetSize
}

// write runs a statement that sends *sent rows. With IGNORE or LOCAL the server turns errors into warnings,
// so it checks that each row was either stored as it is or was there already.
func (b *Batch) write(statement string, sent *int64) error {
	rows, err := b.tx.QueryContext(b.ctx, statement+outcomeQuery)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var warning Error
		if err := rows.Scan(new(string), &warning.Code, &warning.Message); err != nil {
			return err
		}
		if warning.Code != codeDuplicateKey || !strings.HasSuffix(warning.Message, "PRIMARY'") {
			return &warning
		}
	}
	if !rows.NextResultSet() || !rows.Next() {
		return cmp.Or(rows.Err(), io.ErrUnexpectedEOF)
	}
	var stored, repeats int64
	if err := rows.Scan(&stored, &repeats); err != nil {
		return err
	}
	if stored+repeats != *sent {
		return fmt.Errorf("the server stored %d of %d rows, with %d warnings", stored, *sent, repeats)
	}
	return nil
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
		err = b.tx.Commit()
	}
	return time.Since(start), failed("load table "+t.Name, err)
}
