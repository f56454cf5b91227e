package seal

import (
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

func mustParse(t *testing.T, text string) *Key {
	t.Helper()
	key, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestKeyFilesAsEditorsSaveThem(t *testing.T) {
	text := strings.TrimSpace(string(Generate()))
	want := mustParse(t, text).Site()
	utf16 := "\xff\xfe" + strings.Join(strings.Split(text+"\r\n", ""), "\x00") + "\x00"
	for _, variant := range []string{"\ufeff" + text + "\r\n", "\n  " + strings.ToUpper(text) + " \n\n", utf16} {
		if mustParse(t, variant).Site() != want {
			t.Errorf("%q is read as another key", variant)
		}
	}
	for _, bad := range []string{"", text[2:], text + "00", text + "\nmore", "z" + text[1:]} {
		if _, err := Parse([]byte(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestBoxOpensOnlyWithItsKeyAndContext(t *testing.T) {
	key, other := mustParse(t, string(Generate())), mustParse(t, string(Generate()))
	box := key.Seal(nil, []byte("SELECT 1"), []byte("session"))
	if message, err := key.Open(nil, box, []byte("session")); err != nil || string(message) != "SELECT 1" {
		t.Fatalf("got %q, %v", message, err)
	}
	_, wrongKey := other.Open(nil, box, []byte("session"))
	_, wrongContext := key.Open(nil, box, []byte("another"))
	_, short := key.Open(nil, box[:10], []byte("session"))
	if wrongKey == nil || wrongContext == nil || short == nil {
		t.Errorf("errors: key %v, context %v, short %v", wrongKey, wrongContext, short)
	}
}

func TestMarkIsBoundToItsContentAndParties(t *testing.T) {
	key, recorder, writer := mustParse(t, string(Generate())), wire.Prefix{1}, wire.Prefix{2}
	mark := wire.Mark{Progress: wire.Progress{Durable: 5}}
	if allocations := testing.AllocsPerRun(10, func() { key.Sign(recorder, writer, &mark) }); allocations != 0 {
		t.Errorf("Sign allocates %v times", allocations)
	}
	raised := mark
	raised.Durable++
	if !key.Verify(recorder, writer, mark) || key.Verify(recorder, writer, raised) || key.Verify(recorder, wire.Prefix{3}, mark) {
		t.Error("Verify does not tell the signed mark from others")
	}
}
