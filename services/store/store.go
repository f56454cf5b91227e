// Package store is the recorder's side of MariaDB and MySQL, and holds all of its SQL. A Store writes
// samples into typed tables, a Reader answers queries from the bus, and a Session serves the administrator.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-sql-driver/mysql"

	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

// formatVersion numbers the layout of our own tables and of topics' tables.
const formatVersion = 1

const idleConnections = 16

const createMeta = `CREATE TABLE IF NOT EXISTS sqlbus_meta (
	name VARCHAR(64) PRIMARY KEY,
	value BIGINT NOT NULL
) ` + schema.Options

const createOwnTables = `CREATE TABLE IF NOT EXISTS sqlbus_topics (
	id BIGINT AUTO_INCREMENT PRIMARY KEY,
	topic MEDIUMTEXT NOT NULL,
	table_name VARCHAR(64) NOT NULL UNIQUE,
	raw BOOLEAN NOT NULL,
	topic_hash ` + schema.HexID + `,
	KEY (topic_hash)
) ` + schema.Options + `;
CREATE TABLE IF NOT EXISTS sqlbus_positions (
	consumer VARCHAR(255),
	shard VARCHAR(500),
	position BIGINT NOT NULL,
	PRIMARY KEY (consumer, shard)
) ` + schema.Options + `;
CREATE TABLE IF NOT EXISTS sqlbus_gaps (
	topic MEDIUMTEXT NOT NULL,
	writer ` + schema.HexID + `,
	first_seq BIGINT NOT NULL,
	last_seq BIGINT NOT NULL,
	count BIGINT NOT NULL,
	cause VARCHAR(64) NOT NULL,
	time DATETIME(6) NOT NULL,
	id BIGINT AUTO_INCREMENT PRIMARY KEY,
	KEY (writer, cause, first_seq)
) ` + schema.Options + `;
CREATE TABLE IF NOT EXISTS sqlbus_undecoded (
	topic MEDIUMTEXT NOT NULL,
	error MEDIUMTEXT NOT NULL,
	_type MEDIUMTEXT NOT NULL,
	_stream VARCHAR(16) NOT NULL,
	_payload LONGBLOB NOT NULL,
	_time DATETIME(6) NOT NULL,
	_time_ns BIGINT NOT NULL,
	_rx_ns BIGINT NOT NULL,
	_writer ` + schema.HexID + `,
	_seq BIGINT NOT NULL,
	id BIGINT AUTO_INCREMENT PRIMARY KEY,
	KEY (_stream, _time, _writer, _seq)
) ` + schema.Options

// Store writes samples. Several goroutines may use it, each with topics of its own.
type Store struct {
	config     *mysql.Config
	db         *sql.DB
	packetSize int // the server's max_allowed_packet
	isMariaDB  bool
	noInfile   atomic.Bool // the server has refused LOAD DATA LOCAL

	naming sync.Mutex // held from choosing a table's name until the table exists
	shapes sync.Map   // table name to *shape

	expected atomic.Pointer[func(topic string) bool] // nil: any topic may be
	traffic  sync.Map                                // table name to *traffic
}

// Open connects, and creates or checks our own tables.
func Open(ctx context.Context, t Target) (*Store, error) {
	config, err := t.config()
	if err != nil {
		return nil, err
	}
	db, err := openPool(config)
	if err != nil {
		return nil, err
	}
	s := &Store{config: config, db: db}
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(failed("open the database", err), db.Close())
	}
	return s, nil
}

// openPool makes connections for our own statements only: they take several at a time, to save round trips.
func openPool(config *mysql.Config, options ...mysql.Option) (*sql.DB, error) {
	config = config.Clone()
	config.MultiStatements, config.InterpolateParams, config.ClientFoundRows = true, true, true
	err := config.Apply(
		fixedMode,
		mysql.AddParam("sql_notes", "0"),
		// Everybody queues behind an ALTER that waits for a slow SELECT.
		mysql.AddParam("lock_wait_timeout", "5"),
	)
	if err = cmp.Or(err, config.Apply(options...)); err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	db.SetMaxIdleConns(idleConnections)
	return db, nil
}

func (s *Store) prepare(ctx context.Context) error {
	var version int
	err := s.db.QueryRowContext(ctx, createMeta+`;
		INSERT IGNORE INTO sqlbus_meta VALUES ('format', ?);
		SELECT value, @@max_allowed_packet, version() LIKE '%MariaDB%' FROM sqlbus_meta WHERE name = 'format'`, formatVersion).Scan(&version, &s.packetSize, &s.isMariaDB)
	if err != nil {
		return err
	}
	if version > formatVersion {
		return fmt.Errorf("its tables have format %d and this program knows only up to %d: upgrade SQLbusRT",
			version, formatVersion)
	}
	if _, err = s.db.ExecContext(ctx, strings.Join([]string{createOwnTables, createRejected, createEvents, createRollups}, ";")); err != nil {
		return err
	}
	return s.prepareEmit(ctx)
}

// Ping checks that the server answers.
func (s *Store) Ping(ctx context.Context) error {
	return failed("reach the database", s.db.PingContext(ctx))
}

// Close closes the connections.
func (s *Store) Close() error {
	return s.db.Close()
}

// querier is a pool, a connection or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// collect returns a query's rows. targets says where in a T each column goes.
func collect[T any](ctx context.Context, db querier, targets func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var row T
		if err := rows.Scan(targets(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, cmp.Or(rows.Close(), rows.Err()) // closing gives the errors of the statements that follow
}
