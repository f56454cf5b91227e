package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

// EventsTable holds the events that have ids.
const EventsTable = "sqlbus_events"

const (
	longestEventTopic = 255
	largestEvent      = 1 << 20
)

// size lets a reader bound a page's bytes without touching the payloads.
const eventColumns = `
	topic VARCHAR(255) NOT NULL,
	time DATETIME(6) NOT NULL,
	payload MEDIUMTEXT NOT NULL,
	size INT AS (length(topic) + length(payload)) STORED INVISIBLE`

// Events wait in the outbox from their emission until they are numbered. The last id is kept in sqlbus_meta,
// so that it outlasts an emptied table.
const createEvents = `CREATE TABLE IF NOT EXISTS sqlbus_outbox (
	id BIGINT AUTO_INCREMENT PRIMARY KEY,` + eventColumns + `
) ` + schema.Options + `;
CREATE TABLE IF NOT EXISTS sqlbus_events (
	id BIGINT PRIMARY KEY,` + eventColumns + `,
	KEY by_topic (topic, id)
) ` + schema.Options + `;
INSERT IGNORE INTO sqlbus_meta VALUES ('last_event', 0)`

const refuseJSON = `SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'sqlbus_emit: the second argument is not valid JSON; JSON_OBJECT() makes some';`

// strictJSON is a branch that refuses what only MariaDB's JSON_VALID lets pass: a point that no digit follows,
// and an unknown escape. Compiling its pattern costs as much as the rest of a call, so plain searches come first.
func strictJSON() string {
	const pattern = `^(?:[^".]++|[.][0-9]|"(?:[^"\\]++|\\["\\/bfnrtu])*+")*+$`
	suspect := "right(event_json, 1) = '.'"
	for _, text := range []string{`\`, ".,", ".]", ".}", ".e", ".E", ". ", ".\t", ".\n", ".\r"} {
		suspect += fmt.Sprintf(" OR locate(x'%x', event_json)", text)
	}
	return fmt.Sprintf("/*M! ELSEIF %s THEN IF event_json NOT REGEXP x'%x' THEN %s END IF; */", suspect, pattern, refuseJSON)
}

// The parameters take any bytes, since the caller's sql_mode could let text be cut or mended on its way in.
var createEmit = fmt.Sprintf(`CREATE PROCEDURE IF NOT EXISTS sqlbus_emit(event_topic LONGBLOB, event_json LONGBLOB)
MODIFIES SQL DATA SQL SECURITY DEFINER COMMENT 'Publishes an event on the bus after the commit'
BEGIN
	IF coalesce(length(event_topic), 0) NOT BETWEEN 1 AND %[1]d THEN
		SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'sqlbus_emit: the topic must have 1 to %[1]d bytes';
	ELSEIF left(event_topic, 7) = 'sqlbus/' THEN
		SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'sqlbus_emit: topics that start with sqlbus/ are reserved';
	ELSEIF length(event_json) > %[2]d THEN
		SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'sqlbus_emit: the JSON is larger than 1 MiB';
	ELSEIF NOT (cast(convert(event_topic USING utf8mb4) AS BINARY) <=> event_topic
			AND cast(convert(event_json USING utf8mb4) AS BINARY) <=> event_json) THEN
		SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'sqlbus_emit: the arguments must be UTF-8; use CONVERT(text USING utf8mb4)';
	ELSEIF json_valid(convert(event_json USING utf8mb4)) IS NOT TRUE THEN
		%[3]s
	%[4]s
	END IF;
	INSERT INTO sqlbus_outbox (topic, time, payload) VALUES (event_topic, utc_timestamp(6), event_json);
END`, longestEventTopic, largestEvent, refuseJSON, strictJSON())

// Event is a numbered event.
type Event struct {
	ID    int64
	Topic string
	Time  time.Time
	JSON  []byte
}

// prepareEmit makes the procedure. A server that refuses costs only the users' events.
func (s *Store) prepareEmit(ctx context.Context) error {
	// Even with IF NOT EXISTS, CREATE would wait for every open transaction that has emitted.
	var exists bool
	err := s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM information_schema.routines
		WHERE routine_schema = DATABASE() AND routine_name = 'sqlbus_emit' AND routine_type = 'PROCEDURE')`).Scan(&exists)
	if err == nil && !exists {
		_, err = s.db.ExecContext(ctx, createEmit)
	}
	if refusal, ok := errors.AsType[*Error](translate(err)); ok {
		slog.Warn("cannot create the procedure sqlbus_emit, so triggers cannot publish events; "+
			"grant CREATE ROUTINE and EXECUTE to the account of [database] dsn", "error", refusal)
		return nil
	}
	return err
}

// Events reads a page of a topic's events, or of all for "", with ids above after and up to last. It also
// returns the id up to which the page is complete.
func (s *Store) Events(ctx context.Context, topic string, after, last int64) (events []Event, reached int64, err error) {
	from, args := "sqlbus_events WHERE id > ? AND id <= ?", []any{after, last}
	if topic != "" {
		// The collation ignores trailing spaces.
		from = "sqlbus_events FORCE INDEX (by_topic) WHERE id > ? AND id <= ? AND topic = ? AND length(topic) = ?"
		args = append(args, readable(topic), len(topic))
	}
	heads, err := collect(ctx, s.db, (*eventHead).targets, "SELECT id, size FROM "+from+pageOrder, args...)
	if err != nil || len(heads) == 0 {
		return nil, last, failed("read events", err)
	}
	if ids, more := page(heads); more {
		last = ids[len(ids)-1]
	}
	args[1] = last
	events, err = collect(ctx, s.db, eventTargets, selectEvents+from+" ORDER BY id", args...)
	return events, last, failed("read events", err)
}

const selectEvents = "SELECT id, topic, time, payload FROM "

func eventTargets(e *Event) []any { return []any{&e.ID, &e.Topic, utc{&e.Time}, &e.JSON} }

// utc scans a DATETIME, and leaves the time as it is for NULL.
type utc struct{ *time.Time }

var _ sql.Scanner = utc{}

func (u utc) Scan(cell any) (err error) {
	if text, ok := cell.([]byte); ok {
		*u.Time, err = time.Parse(time.DateTime, string(text))
	}
	return err
}
