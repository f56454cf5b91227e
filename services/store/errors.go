package store

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-sql-driver/mysql"
)

// Error is the server's refusal of a statement or a connection.
type Error struct {
	Code    uint16
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (error %d)", e.Message, e.Code)
}

// The server's error codes that we act on.
const (
	codeTooManyConnections = 1040
	codeSchemaDenied       = 1044
	codeAccessDenied       = 1045
	codeNullRefused        = 1048
	codeShutdown           = 1053
	codeColumnMissing      = 1054
	codeDuplicateKey       = 1062
	codeKeyTooLong         = 1071
	codeTooManyColumns     = 1117
	codeRowTooLarge        = 1118
	codeTableDenied        = 1142
	codeColumnDenied       = 1143
	codeTableMissing       = 1146
	codeCommandNotAllowed  = 1148
	codeTextInKey          = 1170
	codeLockTimedOut       = 1205
	codeDeadlocked         = 1213
	codeInterrupted        = 1317
	codePluginMissing      = 1524 // MySQL may say so of an account that does not exist
	codeOverflow           = 1690
	codeNoPasswordDenied   = 1698
	codeKilled             = 1927
	codeMariaDBTimeLimit   = 1969
	codeMySQLTimeLimit     = 3024
	codeMySQLNoInfile      = 3948
	codeMariaDBNoInfile    = 4166
)

// MeansMissingTable reports whether the server's error code is that for a table that does not exist.
func MeansMissingTable(code uint16) bool { return code == codeTableMissing }

// MeansInterruption reports whether the server's error code is about its own state, and not the statement.
func MeansInterruption(code uint16) bool {
	return slices.Contains([]uint16{codeTooManyConnections, codeShutdown, codeInterrupted, codeKilled}, code)
}

// translate turns the driver's form of a server error into ours.
func translate(err error) error {
	if server, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return &Error{Code: server.Number, Message: server.Message}
	}
	return err
}

func hasCode(err error, codes ...uint16) bool {
	server, ok := errors.AsType[*Error](translate(err))
	return ok && slices.Contains(codes, server.Code)
}

// failed says what was being done when err, which may be nil, happened.
func failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, translate(err))
}
