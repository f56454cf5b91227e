package xtypes

import (
	"bytes"
	"encoding/hex"
	"regexp"
	"slices"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// rare has what Cyclone 0.10 cannot describe. Its last three fields have objects of their own: a bit set and two collections.
const rare = "@appendable struct Rare { int8 i8; uint8 u8; wchar letter; wstring<9> text; uint16 bits; sequence<short, 6> list; float grid[2][3]; };"

type capture struct {
	name               string
	information, reply []byte
	want               *types.Type
}

func captures(t testing.TB) []capture {
	load := func(name, variant string, want *types.Type) capture {
		return capture{name + variant, readFile(t, name+".information"), readFile(t, name+variant+".reply"), want}
	}
	return []capture{
		load("cyclone-0.10", "", everything(t)), load("cyclone-0.10", "-big-endian", everything(t)), load("cyclone-11", "", everything(t)),
		load("fastdds-3", "", parsed(t, rare)["Rare"]), load("fastdds-3", "-big-endian", parsed(t, rare)["Rare"]),
	}
}

// replay gives a reply twice, because Fast DDS's parts are wanted only once its root has come.
func (c *capture) replay(t testing.TB, reply []byte) *fake {
	f := newFake(t)
	peer := f.join()
	f.ask(peer, c.information)
	f.onReply(peer, reply)
	f.onReply(peer, reply)
	return f
}

func TestCapturedReplies(t *testing.T) {
	for _, c := range captures(t) {
		t.Run(c.name, func(t *testing.T) {
			reply := bytes.Clone(c.reply)
			r := c.replay(t, reply).outcome()
			must(t, r.err)
			if expectType(t, r.typ, c.want); !bytes.Equal(reply, c.reply) {
				t.Error("the payload was changed")
			}
		})
	}
}

func TestAppendableReply(t *testing.T) {
	c := captures(t)[0]
	r := c.replay(t, appendSized([]byte{0, delimitedCDR2 + 1, 0, 0}, c.reply[4:])).outcome()
	must(t, r.err)
	expectType(t, r.typ, c.want)
}

func TestEveryTruncationAndDamagedByteOfAReply(t *testing.T) {
	t.Parallel()
	all := captures(t)
	for _, c := range []capture{all[0], all[3], all[4]} {
		for n := range c.reply {
			const padding = 3
			if _, err := parseReply(c.reply[:n:n], func(hash, []byte, bool) {}); err == nil && n < len(c.reply)-padding {
				t.Fatalf("%s: %d bytes passed for a reply", c.name, n)
			}
			damaged := bytes.Clone(c.reply)
			damaged[n] ^= 0x81
			for _, r := range c.replay(t, damaged).results {
				expectType(t, r.typ, c.want)
			}
		}
	}
}

func capturedObjects(t testing.TB) (objects [][]byte) {
	for _, c := range captures(t) {
		_, err := parseReply(c.reply, func(h hash, data []byte, big bool) {
			o, err := newObject(h, data, big)
			must(t, err)
			if !slices.ContainsFunc(objects, func(known []byte) bool { return bytes.Equal(known, o.data) }) {
				objects = append(objects, o.data)
			}
		})
		must(t, err)
	}
	return objects
}

// A peer can give any bytes a matching hash.
func TestEveryTruncationOfAnObject(t *testing.T) {
	for _, data := range capturedObjects(t) {
		for n := 4; n < len(data); n++ {
			o := object{data: appendSized(nil, data[4:n])}
			if _, err := o.parse(new(int), func(hash) *types.Type { return unknown }); err == nil {
				t.Fatalf("%d bytes passed for the object %x", n, data)
			}
		}
	}
}

func FuzzObject(f *testing.F) {
	for _, data := range capturedObjects(f) {
		f.Add(data[6:], data[5])
	}
	f.Fuzz(func(t *testing.T, body []byte, kind uint8) {
		f := newFake(t)
		id := f.define(kind, body)
		if _, err := newObject(hash{}, f.objects[id[1].(hash)], false); err == nil {
			t.Error("it passed for another hash")
		}
		f.ask(f.join(), information(f.structOf("S", id)))
		f.answerAll()
		if r := f.outcome(); r.err == nil {
			again, err := idl.ParseAnnounced(idl.Format(r.typ))
			must(t, err)
			expectType(t, again, r.typ)
		}
	})
}

func TestTypeID(t *testing.T) {
	id := func(information []byte) string { return TypeID(&wire.Endpoint{TypeInformation: string(information)}) }
	for _, c := range captures(t) {
		whole := id(c.information)
		if !regexp.MustCompile(`^[0-9a-f]{28}$`).MatchString(whole) {
			t.Errorf("%s: %q", c.name, whole)
		}
		for n := range c.information {
			if cut := id(c.information[:n]); cut != "" && cut != whole {
				t.Errorf("%s: %d bytes name %s", c.name, n, cut)
			}
		}
	}
	// Fast DDS 2.9.1 has a layout of its own.
	old, err := hex.DecodeString("00010000f1db2ea3514120ccbe2697a945e28c004800000003000000030000000400000000000000" +
		"f17b140d5cabc4aa85951e0cf2ef5f001700000070ff000000000000f29601db1b53d37dc9ca60c5830a1e00dc000000" +
		"03000000030000000000000000000000f2988b92ceacdef1504f61bf3d7ec100580000000000000000000000")
	must(t, err)
	for _, without := range [][]byte{nil, old, information(none), information(values{uint8(kindMinimal), hash{1}})} {
		if got := id(without); got != "" {
			t.Errorf("%x names %s", without, got)
		}
	}
}
