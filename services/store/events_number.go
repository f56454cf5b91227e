package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	pageEvents = 1000
	pageBytes  = 1 << 20
)

var pageOrder = " ORDER BY id LIMIT " + strconv.Itoa(pageEvents)

type eventHead struct{ id, size int64 }

func (h *eventHead) targets() []any { return []any{&h.id, &h.size} }

// page takes ids from the front of heads until it has pageBytes, and reports whether others may follow them.
func page(heads []eventHead) (ids []int64, more bool) {
	var size int64
	for _, head := range heads {
		if size >= pageBytes {
			return ids, true
		}
		ids, size = append(ids, head.id), size+head.size
	}
	return ids, len(ids) == pageEvents
}

// Numbered is the outcome of NumberEvents.
type Numbered struct {
	After  int64   // the last id that had been given before
	Events []Event // those that now follow it
	More   bool    // some that were committed before the call may still have no id
}

// numberScript moves events from the outbox to the ids above after, commits, and selects them. Every event's
// way to its subscribers leads through it, which is why it spares statements and joins where it can.
func (s *Store) numberScript(after int64, ids []int64) string {
	last := after + int64(len(ids))
	id, from := fmt.Sprint(after, " + place"), rowsByID("sqlbus_outbox", ids)
	deletion := "DELETE sqlbus_outbox FROM " + from
	if len(ids) == 1 {
		id, from = fmt.Sprint(last), fmt.Sprint("sqlbus_outbox WHERE id = ", ids[0])
		deletion = "DELETE FROM " + from
	}
	returning, selection := " RETURNING id, topic, time, payload", ""
	if !s.isMariaDB {
		returning, selection = "", fmt.Sprintf("; %ssqlbus_events WHERE id > %d AND id <= %d ORDER BY id", selectEvents, after, last)
	}
	// The first statement turns a counter that another relay has moved into an error, which ends the script.
	return fmt.Sprintf(`UPDATE sqlbus_meta SET value = IF(value = %d, %d, NULL) WHERE name = 'last_event';
		INSERT INTO sqlbus_events (id, topic, time, payload) SELECT %s, topic, time, payload FROM %s%s; %s; COMMIT%s`,
		after, last, id, from, returning, deletion, selection)
}

// NumberEvents durably gives the next ids to a page of committed events. That takes one statement if there
// are none, and otherwise one more round trip with one commit.
func (s *Store) NumberEvents(ctx context.Context) (Numbered, error) {
	// The counter comes as the size of the id 0, from the same snapshot as the rest.
	heads, err := collect(ctx, s.db, (*eventHead).targets,
		"SELECT 0, value FROM sqlbus_meta WHERE name = 'last_event' UNION ALL (SELECT id, size FROM sqlbus_outbox"+pageOrder+")")
	if err != nil {
		return Numbered{}, failed("look for events", err)
	}
	slices.SortFunc(heads, func(a, b eventHead) int { return int(a.id - b.id) })
	if len(heads) == 0 || heads[0].id != 0 {
		return Numbered{}, failed("read last_event in sqlbus_meta", sql.ErrNoRows)
	}
	n := Numbered{After: heads[0].size}
	var ids []int64
	if ids, n.More = page(heads[1:]); len(ids) == 0 {
		return n, nil
	}
	err = s.transact(ctx, func(tx *transaction) (err error) {
		tx.queue(s.numberScript(n.After, ids))
		if n.Events, err = collect(ctx, tx.conn, eventTargets, string(tx.queued)); err == nil {
			tx.release() // the script has committed
		}
		return err
	})
	if hasCode(err, codeNullRefused) {
		return Numbered{After: n.After, More: true}, nil
	}
	return n, failed("number events", err)
}

// rowsByID returns a FROM clause for some of a table's rows, with each one's place in the list. For an IN list
// the servers may scan a small table, and so wait for the rows of open transactions.
func rowsByID(table string, ids []int64) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.FormatInt(id, 10)
	}
	return "JSON_TABLE('[" + strings.Join(texts, ",") + "]', '$[*]' COLUMNS (place FOR ORDINALITY, wanted BIGINT PATH '$')) AS list" +
		" STRAIGHT_JOIN " + table + " FORCE INDEX (PRIMARY) ON id = wanted"
}
