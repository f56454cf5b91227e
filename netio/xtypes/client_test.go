package xtypes

import (
	"fmt"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

func (f *fake) nested() values {
	return f.structOf("Outer", f.structOf("Middle", f.structOf("Inner", long)))
}

func (f *fake) expectNested() {
	f.t.Helper()
	r := f.outcome()
	must(f.t, r.err)
	expectType(f.t, r.typ, parsed(f.t, "@final struct Inner { long x; }; @final struct Middle { Inner x; }; @final struct Outer { Middle x; };")["Outer"])
}

func TestUnannouncedPartsAreFetchedLevelByLevel(t *testing.T) {
	f := newFake(t)
	f.ask(f.join(), information(f.nested()))
	if n := f.answerAll(); n != 3 {
		t.Errorf("%d requests for three levels", n)
	}
	f.expectNested()
}

func TestAnnouncedPartThatNeverComesIsNotAwaited(t *testing.T) {
	f := newFake(t)
	f.ask(f.join(), information(f.nested(), values{uint8(kindComplete), hash{1}}))
	f.answerAll()
	f.expectNested()
}

func TestManyTopicsShareRequestsAndParts(t *testing.T) {
	f := newFake(t)
	peer, header := f.join(), f.nested()
	for i := range 500 {
		announced := information(f.structOf(fmt.Sprint("T", i), header))
		f.ask(peer, announced)
		f.ask(peer, announced)
	}
	requests, hashes := 0, 0
	for ; len(f.requests) > 0; requests++ {
		hashes += len(f.answer().wanted)
	}
	if requests > 12 || hashes != 503 || len(f.results) != 500 {
		t.Errorf("%d requests for %d hashes gave %d results", requests, hashes, len(f.results))
	}
	for _, r := range f.results {
		must(t, r.err)
	}
}

func TestPeerLeavesHalfWay(t *testing.T) {
	for _, another := range []bool{false, true} {
		f := newFake(t)
		first, second := f.join(), f.join()
		if f.ask(first, information(f.nested())); another {
			f.ask(second, information(f.nested()))
		}
		f.answer()
		delete(f.peers, first.Prefix)
		f.requests = nil
		if f.pass(tick); !another {
			f.expectError("left before")
			continue
		}
		if f.answer().to != second || f.answerAll() != 1 {
			t.Error("the second peer was not asked for just the rest")
		}
		f.expectNested()
	}
}

func TestSilentPeerDoesNotHoldUpASharedPart(t *testing.T) {
	f := newFake(t)
	shared := f.structOf("Shared", long)
	f.ask(f.join(), information(f.structOf("A", shared), shared))
	f.requests = nil
	f.ask(f.join(), information(f.structOf("B", shared)))
	if f.answerAll(); len(f.results) != 1 || f.results[0].typ.Name != "B" {
		t.Errorf("results: %v", f.results)
	}
}

func TestRepeatsGoToEachPeerInTurn(t *testing.T) {
	f := newFake(t)
	first, second := f.join(), f.join()
	f.ask(first, information(f.nested()))
	f.ask(second, information(f.nested()))
	f.requests = nil
	if f.pass(firstRepeat + tick); f.answer().to != second {
		t.Error("the silent peer was asked again")
	}
	f.answerAll()
	f.expectNested()
}

func TestGivingUpNamesTheCause(t *testing.T) {
	for text, misbehave := range map[string]func(*fake){
		"did not describe":        func(f *fake) { clear(f.objects); f.answer() },
		"takes no TypeLookup":     func(f *fake) { f.deaf = true },
		"reports the exception 5": func(f *fake) { f.onReply(f.requests[0].to, reply(f.requests[0].number, 5)) },
		"does not match its hash": func(f *fake) { f.objects[f.requests[0].wanted[0]][6]++; f.answer() },
		"more than 4 MiB":         func(f *fake) { f.objects[f.requests[0].wanted[0]] = make([]byte, 5<<20); f.answer() },
	} {
		t.Run(text, func(t *testing.T) {
			f := newFake(t)
			f.ask(f.join(), information(f.nested()))
			misbehave(f)
			if f.pass(10 * time.Second); len(f.results) != 0 || len(f.requests) > 1+maxRepeats {
				t.Errorf("%d requests, and then %v", len(f.requests), f.results)
			}
			f.expectError(text)
		})
	}
}

func TestLearnedMayAskAgain(t *testing.T) {
	f := newFake(t)
	peer, calls := f.join(), 0
	f.learned = func(_ string, _ *types.Type, err error) {
		must(t, err)
		if calls++; calls == 1 {
			f.ask(peer, information(f.nested()))
		}
	}
	f.ask(peer, information(f.nested()))
	if f.answerAll(); calls != 2 {
		t.Errorf("%d calls", calls)
	}
}

func TestTypesThatAreRefused(t *testing.T) {
	recursive := values{uint8(kindComponent), sized{uint8(kindComplete), hash{1}, 2, 1}}
	collection := func(kind uint8, rest ...any) values { return values{kind, uint8(0xf3), uint16(0), values(rest)} }
	wrap := func(times int, id values, around func(values) values) values {
		for range times {
			id = around(id)
		}
		return id
	}
	holding := func(id values) func(*fake) values { return func(f *fake) values { return f.structOf("S", id) } }
	for _, c := range []struct {
		text   string
		define func(*fake) values
	}{
		{"recursive types", func(*fake) values { return recursive }},
		{`field "x" of S: recursive types`, holding(recursive)},
		{`field "x" of S: long double`, holding(values{uint8(kindLongDouble)})},
		{`field "x" of S: maps`, holding(collection(plainMap, uint8(0), long, uint16(0), long))},
		{"maps", func(f *fake) values {
			element := sized{uint16(0), long, noAnnotations}
			return f.structOf("S", f.define(kindMap, uint16(0), sized{0, uint8(0)}, element, element))
		}},
		{"without names", holding(values{uint8(kindMinimal), hash{}})},
		{"has no type", holding(none)},
		{"unknown kind", holding(values{uint8(0x33)})},
		{"no elements", holding(collection(plainArray, 1, uint8(0), long))},
		{"malformed", holding(collection(plainArray, 0, long))},
		{"nested more than", holding(collection(plainArray, 1<<30, [99]byte{}))},
		{"nested more than", holding(wrap(1000, long, func(id values) values { return collection(plainSequence, uint8(0), id) }))},
		{"nested more than", func(f *fake) values { return wrap(1000, long, func(id values) values { return f.structOf("S", id) }) }},
		{"more than 16384 members", func(f *fake) values {
			return wrap(30, long, func(id values) values { return f.derive("S", none, field("a", id), field("b", id)) })
		}},
		{"too long", holding(collection(plainArray+large, 1, 1<<31, long))},
		{"inherits from a int32", func(f *fake) values { return f.derive("S", long) }},
		{`two fields named "x"`, func(f *fake) values { return f.derive("S", f.structOf("B", long), field("x", long)) }},
		{"gives b the id 0", func(f *fake) values {
			return f.define(kindStruct, uint16(flagMutable), sized{none, noAnnotations, "S"}, sized{2, field("a", long), field("b", long)})
		}},
		{"not printable", func(f *fake) values { return f.structOf("S\x1b[2J", long) }},
		{"no labels", func(f *fake) values {
			return f.structOf("S", f.define(kindEnum, uint16(0), sized{uint16(32), noAnnotations, "E"}, sized{0}))
		}},
		{"no integer has 65 bits", func(f *fake) values {
			return f.structOf("S", f.define(kindBitmask, sized{uint16(0), sized{uint16(65), noAnnotations, "B"}, sized{0}}))
		}},
		{"does not switch on", func(f *fake) values {
			return f.structOf("S", f.define(kindUnion, uint16(0), sized{noAnnotations, "U"}, sized{uint16(0), uint8(0x0a), noAnnotations}, sized{0}))
		}},
		{"only structs", func(f *fake) values {
			return f.define(kindAlias, uint16(0), sized{noAnnotations, "A"}, sized{uint16(0), long, noAnnotations})
		}},
	} {
		t.Run(c.text, func(t *testing.T) {
			f := newFake(t)
			f.ask(f.join(), information(c.define(f)))
			if len(f.results) != 0 {
				t.Error("Ask called back")
			}
			f.answerAll()
			f.expectError(c.text)
		})
	}
}

func TestEndlessTypeIsCutOff(t *testing.T) {
	f := newFake(t)
	var fields []any
	for i := range maxParts {
		fields = append(fields, field(fmt.Sprint("f", i), values{uint8(kindComplete), hash{byte(i), byte(i >> 8)}}))
	}
	f.ask(f.join(), information(f.derive("S", none, fields...)))
	f.answer()
	f.expectError("more than 16384 members")
}
