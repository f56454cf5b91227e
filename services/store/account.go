package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

// readAccount returns the settings of the account for SQL over the bus, which may not exist yet.
func readAccount(dir state.Dir, owner *mysql.Config) (*mysql.Config, error) {
	password, err := dir.Secret("query-password", func() []byte {
		return []byte(rand.Text() + "-aZ9") // the suffix satisfies password policies
	})
	if err != nil {
		return nil, err
	}
	account := owner.Clone()
	account.Passwd = string(password)
	// Named after its password and schema, it never clashes with another recorder's on the same server.
	digest := sha256.Sum256([]byte(account.Passwd + owner.DBName))
	account.User = fmt.Sprintf("sqlbus_query_%x", digest[:6])
	return account, nil
}

// createAccount lets account read the schema, from the hosts that owner may connect from.
func createAccount(ctx context.Context, owner, account *mysql.Config) error {
	db, err := openPool(owner)
	if err != nil {
		return err
	}
	defer db.Close()
	var host string
	if err := db.QueryRowContext(ctx, "SELECT SUBSTRING_INDEX(CURRENT_USER(), '@', -1)").Scan(&host); err != nil {
		return failed("connect to the database", err)
	}
	err = grantSelect(ctx, db, schema.Quote(account.User)+"@"+schema.Quote(host), account)
	if server, ok := translate(err).(*Error); ok { //nolint:errorlint // translate returns it unwrapped
		server.Message = strings.ReplaceAll(server.Message, account.Passwd, "…")
		return fmt.Errorf("cannot create the read-only account for queries: %w; create one that has only SELECT on %s.* "+
			"and set [database] query_dsn to it", server, owner.DBName)
	}
	return failed("create the read-only account for queries", err)
}

func grantSelect(ctx context.Context, db *sql.DB, name string, account *mysql.Config) error {
	if _, err := db.ExecContext(ctx, "CREATE USER IF NOT EXISTS "+name+" IDENTIFIED BY ?", account.Passwd); err != nil {
		return err
	}
	// In a grant, a schema's name is a LIKE pattern, unless MySQL's partial_revokes is on.
	pattern := account.DBName
	var literal bool
	if err := db.QueryRowContext(ctx, "SELECT @@partial_revokes").Scan(&literal); err != nil || !literal {
		pattern = strings.NewReplacer(`\`, `\\`, "_", `\_`, "%", `\%`).Replace(pattern)
	}
	_, err := db.ExecContext(ctx, "GRANT SELECT ON "+schema.Quote(pattern)+".* TO "+name)
	return err
}
