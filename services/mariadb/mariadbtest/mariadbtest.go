// Package mariadbtest runs a real private database for tests.
package mariadbtest

import (
	"context"
	"sync"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/mariadb"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

// Start runs a database in a new state folder until the test ends.
func Start(t testing.TB) state.Dir {
	t.Helper()
	dir, err := state.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	stop, err := Serve(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := stop(); err != nil {
			t.Error(err)
		}
	})
	return dir
}

// Serve runs the database of dir until stop is called. It suits a TestMain that shares one server, and
// tests that restart it.
func Serve(dir state.Dir) (stop func() error, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() { ended <- mariadb.Run(ctx, dir, mariadb.Options{}, func() { close(ready) }) }()
	select {
	case <-ready:
		return sync.OnceValue(func() error { cancel(); return <-ended }), nil
	case err := <-ended:
		cancel()
		return nil, err
	}
}
