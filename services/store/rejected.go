package store

import "github.com/sqlbusrt/sqlbusrt/services/store/schema"

// createRejected makes the table of the rows that a user's trigger or constraint refused. Its column data is
// a JSON object of all the row's columns but those that have one of their own here.
const createRejected = `CREATE TABLE IF NOT EXISTS sqlbus_rejected (
	id BIGINT AUTO_INCREMENT PRIMARY KEY,
	topic MEDIUMTEXT NOT NULL,
	table_name VARCHAR(64) NOT NULL,
	code SMALLINT UNSIGNED NOT NULL,
	error TEXT NOT NULL,
	data LONGTEXT NOT NULL,
	_time DATETIME(6) NOT NULL,
	_time_ns BIGINT NOT NULL,
	_rx_ns BIGINT NOT NULL,
	_writer ` + schema.HexID + `,
	_seq BIGINT NOT NULL,
	KEY (table_name)
) ` + schema.Options
