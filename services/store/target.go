package store

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sqlbusrt/sqlbusrt/services/mariadb"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const dialTimeout = 5 * time.Second

// fixedMode replaces the server's sql_mode wherever we write or check the SQL, since other modes change
// how quotes and backslashes are read.
var fixedMode = mysql.AddParam("sql_mode", "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'")

// Target says which database to use.
type Target struct {
	Dir state.Dir
	// DSN is the go-sql-driver address of an outside server. Empty means the private database in Dir.
	DSN string
	// QueryDSN is the account for SQL over the bus. If it is empty, OpenReader creates one.
	QueryDSN string
}

// String names the database without its password.
func (t Target) String() string {
	config, err := t.config()
	if err != nil {
		return "an invalid dsn"
	}
	return fmt.Sprintf("%s at %s", config.DBName, config.Addr)
}

// config returns the settings of the account that owns the tables.
func (t Target) config() (*mysql.Config, error) {
	if t.DSN == "" {
		return normalise(mariadb.Config(t.Dir))
	}
	return parseDSN("dsn", t.DSN)
}

func parseDSN(key, dsn string) (*mysql.Config, error) {
	config, err := mysql.ParseDSN(dsn)
	// The driver's messages quote parts of a malformed DSN, which may be the password.
	if err != nil || config.DBName == "" || !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, config.Net) {
		return nil, fmt.Errorf("[database] %s must look like user:password@tcp(host:3306)/schema "+
			"or user:password@unix(/path/to/socket)/schema", key)
	}
	return normalise(config)
}

// normalise overrides whatever a DSN or a server's defaults could change about the meaning of our statements.
func normalise(config *mysql.Config) (*mysql.Config, error) {
	config.Loc, config.Logger = time.UTC, driverLog{}
	config.ParseTime, config.ColumnsWithAlias, config.ClientFoundRows = false, false, false
	config.AllowAllFiles, config.MultiStatements, config.InterpolateParams = false, false, false
	config.CheckConnLiveness = true
	config.MaxAllowedPacket = 1 << 30 // the protocol's limit; the server enforces its own
	if config.Timeout == 0 {
		config.Timeout = dialTimeout
	}
	return config, config.Apply(
		mysql.Charset("utf8mb4", ""),
		mysql.TinyInt1IsBool(false),
		mysql.TimeTruncate(time.Microsecond),
		mysql.AddParam("time_zone", "'+00:00'"),
		mysql.AddParam("autocommit", "1"),
	)
}

// driverLog keeps the driver's remarks, which repeat the errors it returns, off standard error.
type driverLog struct{}

func (driverLog) Print(v ...any) {
	slog.Debug("database driver", "message", fmt.Sprint(v...))
}
