package cdr

import (
	"encoding/hex"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unhex(text string) []byte { return must(hex.DecodeString(strings.Join(strings.Fields(text), ""))) }

func layoutOf(text string) *Layout { return must(Flatten(must(idl.ParseAnnounced(text)))) }

// rowText decodes a payload to "name=value" for each leaf.
func rowText(t rapid.TB, l *Layout, payload []byte) string {
	t.Helper()
	values, err := l.NewDecoder().Decode(payload)
	if err != nil {
		t.Fatal(err)
	}
	parts := make([]string, len(values))
	for i, v := range values {
		if v.Null {
			parts[i] = l.Leaves[i].Name() + "=NULL"
		} else {
			parts[i] = l.Leaves[i].Name() + "=" + string(AppendText(nil, l.Leaves[i].Type, v))
		}
	}
	return strings.Join(parts, " ")
}

func decoderOf(t *types.Type) *Decoder { return must(Flatten(t)).NewDecoder() }
