package xtypes

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

var captureAs = flag.String("capture", "", "save what Cyclone says of everything.idl as testdata/`NAME`.information and .reply")

// parsed returns the structs of some IDL by name.
func parsed(t testing.TB, text string) map[string]*types.Type {
	t.Helper()
	list, err := idl.Parse("test.idl", text)
	must(t, err)
	byName := map[string]*types.Type{}
	for _, typ := range list {
		byName[typ.Name] = typ
	}
	return byName
}

func everything(t testing.TB) *types.Type {
	return parsed(t, string(readFile(t, "everything.idl")))["all::Everything"]
}

func expectType(t testing.TB, got, want *types.Type) {
	t.Helper()
	if reflect.DeepEqual(got, want) {
		return
	}
	for i, f := range want.Fields {
		if got != nil && i < len(got.Fields) && !reflect.DeepEqual(got.Fields[i], f) {
			gotText, _ := json.Marshal(got.Fields[i])
			wantText, _ := json.Marshal(f)
			t.Errorf("field %s:\n got %s\nwant %s", f.Name, gotText, wantText)
		}
	}
	t.Fatalf("the type differs from %s", want.Name)
}

func TestEveryConstructFromCyclone(t *testing.T) {
	t.Parallel()
	ours, theirs := nettest.Hosts(t)
	start(t, theirs, compilePublisher(t, string(readFile(t, "everything.idl"))), "all_Everything")
	l := newLearner(t, ours)
	expectType(t, l.learn("all_Everything"), everything(t))
	l.bus.Do(func(*rtps.Participant) {
		if len(l.replies) != 1 {
			t.Errorf("it took %d replies, though the writer announces every part", len(l.replies))
		}
		if *captureAs != "" {
			must(t, os.WriteFile("testdata/"+*captureAs+".information", []byte(l.writers["all_Everything"].TypeInformation), 0o644))
			must(t, os.WriteFile("testdata/"+*captureAs+".reply", l.replies[0], 0o644))
		}
	})
}

func TestDdsperf(t *testing.T) {
	t.Parallel()
	needPrograms(t, "ddsperf")
	ours, theirs := nettest.Hosts(t)
	l := newLearner(t, ours)
	start(t, theirs, "ddsperf", "-D60", "-T", "S256", "pub", "10Hz")
	got := l.learn("DDSPerfRDataS256")
	if last := got.Fields[len(got.Fields)-1]; got.Name != "Struct256" || got.Fields[0].Type.Name != "Struct16" || last.Name != "keyval" || !last.Key {
		t.Errorf("learned\n%s", idl.Format(got))
	}
}

func TestCrowdsOfCyclone(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	var topics []string
	text.WriteString("@final @nested struct Stamp { long s; }; @final @nested struct Header { Stamp stamp; string frame; };\n")
	for i := range 500 {
		topics = append(topics, fmt.Sprint("T", i))
		fmt.Fprintf(&text, "@final struct T%d { Header header; long v%d; };\n", i, i)
	}
	text.WriteString("@final struct Wide {\n")
	for i := range 1000 {
		fmt.Fprintf(&text, "double channel_%d_of_a_type_that_takes_many_fragments;\n", i)
	}
	text.WriteString("};\n")
	publisher, want := compilePublisher(t, text.String()), parsed(t, text.String())
	expect := func(l *learner, topics ...string) {
		l.t.Helper()
		for _, topic := range topics {
			expectType(l.t, l.learn(topic), want[topic])
		}
	}

	t.Run("500 topics appear together", func(t *testing.T) {
		ours, theirs := nettest.Hosts(t)
		l := newLearner(t, ours)
		start(t, theirs, publisher, topics...)
		expect(l, topics...)
	})
	t.Run("500 topics were there first", func(t *testing.T) {
		ours, theirs := nettest.Hosts(t)
		start(t, theirs, publisher, topics...)
		expect(newLearner(t, ours), topics...)
	})
	t.Run("a reply comes in fragments", func(t *testing.T) {
		ours, theirs := nettest.Hosts(t)
		start(t, theirs, publisher, "Wide")
		expect(newLearner(t, ours), "Wide")
	})
	t.Run("participants share a process and its service", func(t *testing.T) {
		ours, theirs := nettest.Hosts(t)
		l := newLearner(t, ours)
		start(t, theirs, publisher, "T0", "participant", "T1", "participant", "T2")
		expect(l, "T0", "T1", "T2")
	})
	t.Run("only the peer that has the type is asked", func(t *testing.T) {
		ours, theirs := nettest.Hosts(t)
		l := newLearner(t, ours)
		for _, topic := range topics[:3] {
			start(t, theirs, publisher, topic)
			expect(l, topic)
		}
		l.bus.Do(func(*rtps.Participant) {

			if n := len(l.replies); n != 3 {
				t.Errorf("three requests brought %d replies", n)
			}
		})
	})
	t.Run("we forgot a peer that remembers us", func(t *testing.T) {
		ours, theirs := nettest.Hosts(t)
		l := newLearner(t, ours)
		start(t, theirs, "env", "CYCLONEDDS_URI=<Discovery><SPDPInterval>100ms</SPDPInterval></Discovery>", publisher, "T0")
		expect(l, "T0")
		l.bus.Do(func(p *rtps.Participant) {
			peer := l.writers["T0"].Peer.Prefix
			key := wire.GUID{Prefix: peer, Entity: wire.ParticipantEntity}.Bytes()
			route := wire.Route{Writer: wire.ParticipantWriter}
			p.Handle(&port.Datagram{Data: wire.AppendEnd(wire.AppendHeader(nil, peer), route, 2, wire.Disposed, key, nil)})
			clear(l.results)
		})
		expect(l, "T0")
	})
}
