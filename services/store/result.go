package store

import (
	"bytes"
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
)

// Column describes a column of a result.
type Column struct {
	Name string
	// Type is the server's name for it, such as BIGINT, UNSIGNED BIGINT, DOUBLE, DATETIME or LONGTEXT.
	Type string
}

// Sink takes a result as it arrives. An error from it stops the statement.
type Sink interface {
	Columns([]Column) error
	// Row gets the cells as text, nil for NULL. They are valid only during the call.
	Row(cells [][]byte) error
}

// resultRows is what the driver's rows can do.
type resultRows interface {
	driver.RowsNextResultSet
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypePrecisionScale
}

// deliver streams each result set of rows to sink, and reports whether there was any. After an error
// the rest is left unread.
func deliver(ctx context.Context, rows resultRows, sink Sink) (found bool, err error) {
	for err == nil && len(rows.Columns()) > 0 {
		found = true
		if err := deliverSet(ctx, rows, sink); err != nil {
			return true, err
		}
		err = rows.NextResultSet()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return found, err
	}
	return found, rows.Close()
}

func deliverSet(ctx context.Context, rows resultRows, sink Sink) error {
	names := rows.Columns()
	columns, decimals := make([]Column, len(names)), make([]int64, len(names))
	for i, name := range names {
		columns[i] = Column{Name: name, Type: rows.ColumnTypeDatabaseTypeName(i)}
		_, decimals[i], _ = rows.ColumnTypePrecisionScale(i)
	}
	if err := sink.Columns(columns); err != nil {
		return err
	}
	values, cells := make([]driver.Value, len(names)), make([][]byte, len(names))
	text := make([]byte, 0, 32*len(names))
	for {
		if err := rows.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// A statement that is being stopped may still send a row, with a made-up value.
		if err := ctx.Err(); err != nil {
			return err
		}
		text = text[:0]
		for i, value := range values {
			switch value := value.(type) {
			case nil:
				cells[i] = nil
			case []byte:
				cells[i] = value
			default:
				start := len(text)
				text = appendNumber(text, value, decimals[i])
				cells[i] = text[start:len(text):len(text)]
			}
		}
		if err := sink.Row(cells); err != nil {
			return err
		}
	}
}

// appendNumber restores the server's text of a number that the driver has parsed.
func appendNumber(dst []byte, value driver.Value, decimals int64) []byte {
	switch value := value.(type) {
	case uint64:
		return strconv.AppendUint(dst, value, 10)
	case float32:
		return appendFloat(dst, float64(value), decimals, 32)
	case float64:
		return appendFloat(dst, value, decimals, 64)
	default:
		return strconv.AppendInt(dst, value.(int64), 10)
	}
}

// anyDecimals is the scale of a column that has no fixed number of decimals.
const anyDecimals = 31

// appendFloat writes a float as the servers do.
func appendFloat(dst []byte, value float64, decimals int64, bits int) []byte {
	switch size := math.Abs(value); {
	case decimals < anyDecimals:
		return strconv.AppendFloat(dst, value, 'f', int(decimals), bits)
	case size == 0 || size >= 1e-15 && size < 1e15:
		return strconv.AppendFloat(dst, value, 'f', -1, bits)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, value, 'e', -1, bits)
	if plus := bytes.IndexByte(dst[start:], '+'); plus >= 0 {
		dst = slices.Delete(dst, start+plus, start+plus+1)
	}
	return dst
}
