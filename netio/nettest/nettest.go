// Package nettest gives tests network namespaces, and a rule for missing privileges.
package nettest

import (
	"os"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/veth"
)

// Host is a network namespace.
type Host = veth.Host

// Hosts returns the two hosts of a veth link that lasts until the test ends.
func Hosts(t testing.TB) (a, b *Host) {
	t.Helper()
	p, err := veth.NewPair()
	Need(t, "network namespaces", err)
	t.Cleanup(func() {
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	})
	return p.A, p.B
}

// Need skips the test if err says that it cannot have what it needs. Where the CI variable is set it fails
// the test instead, so that a skip cannot hide a fault.
func Need(t testing.TB, what string, err error) {
	t.Helper()
	switch {
	case err == nil:
	case os.Getenv("CI") != "":
		t.Fatalf("needs %s, which CI must provide: %v", what, err)
	default:
		t.Skipf("needs %s: %v", what, err)
	}
}
