package sqlwire

import (
	"bytes"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/netio/seal"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

func TestSealedRequestOpensOnlyInItsSessionAndDirection(t *testing.T) {
	key, err := seal.Parse(seal.Generate())
	if err != nil {
		t.Fatal(err)
	}
	session := Session{Key: key, Client: "c", Token: "first"}
	payload, err := session.AppendRequest(nil, &Request{ID: 1, SQL: "SELECT secret"})
	var request Request
	if err != nil || session.DecodeRequest(payload, &request) != nil || request.SQL != "SELECT secret" || bytes.Contains(payload, []byte("secret")) {
		t.Fatalf("got %+v from %q, %v", request, payload, err)
	}
	later, otherClient := Session{Key: key, Client: "c", Token: "second"}, Session{Key: key, Client: "d", Token: "first"}
	if later.DecodeRequest(payload, &request) == nil || otherClient.DecodeRequest(payload, &request) == nil || session.DecodeReply(payload, new(Reply)) == nil {
		t.Error("a replayed request was opened")
	}
}

func TestOfferNeedsTheKey(t *testing.T) {
	key, err := seal.Parse(seal.Generate())
	if err != nil {
		t.Fatal(err)
	}
	session, offer, from := Session{Key: key, Client: "c", Token: "t"}, Offer{Node: "n"}, wire.Prefix{1}
	unproven := session.Accepts(&offer, from)
	if session.Prove(&offer, from); unproven || !session.Accepts(&offer, from) || session.Accepts(&offer, wire.Prefix{2}) {
		t.Error("Accepts does not tell the proven offer from others")
	}
}

func TestRowsRoundTripAndNullIsNotEmpty(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.OneOf(rapid.Just([]byte(nil)), rapid.Map(rapid.String(), func(s string) []byte { return []byte(s) }))
		row := rapid.SliceOfN(cell, 1, 9).Draw(t, "row")
		var rows []byte
		for _, c := range row {
			rows = AppendCell(rows, c)
		}
		got := make([][]byte, len(row))
		if rest, whole := NextRow(rows, got); !whole || len(rest) != 0 || !reflect.DeepEqual(got, row) {
			t.Fatalf("got %q, %v", got, whole)
		}
		if _, whole := NextRow(rows[:len(rows)-1], got); whole {
			t.Fatal("a cut row was accepted")
		}
	})
}
