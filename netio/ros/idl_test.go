package ros

import (
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/idl"
)

// A copy for each use would take gigabytes for a file of many large structs.
func TestTheStructsOfAFileShareTheirParts(t *testing.T) {
	const text = "struct P { long a; }; struct Q { P p[2]; }; struct A { Q q; }; struct B { Q q; };"
	all, err := LoadIDL(idl.Loader{Read: func(string) (string, error) { return text, nil }}, "shared.idl")
	if err != nil || len(all) != 4 {
		t.Fatalf("got %d structs, %v", len(all), err)
	}
	if all[2].typ.Fields[0].Type != all[3].typ.Fields[0].Type {
		t.Error("A and B each have a copy of Q")
	}
}
