package rtps

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

func TestObstaclesNameThePolicyAndBothSides(t *testing.T) {
	type policies = wire.Policies
	for _, c := range []struct {
		writer, reader wire.Endpoint
		want           string
	}{
		{wire.Endpoint{Reliable: true, Policies: policies{Deadline: 1, Lease: 1, Durability: wire.Transient}}, wire.Endpoint{}, "[]"},
		{wire.Endpoint{}, wire.Endpoint{Reliable: true, TypeName: "B"}, "[{type  B} {reliability best effort reliable}]"},
		{wire.Endpoint{Partitions: []string{"a"}}, wire.Endpoint{}, `[{partition "a" the default one}]`},
		{wire.Endpoint{}, wire.Endpoint{Policies: policies{Deadline: time.Second}}, "[{deadline unlimited 1s}]"},
		{wire.Endpoint{}, wire.Endpoint{Policies: policies{Durability: wire.TransientLocal}}, "[{durability volatile transient-local}]"},
		{wire.Endpoint{}, wire.Endpoint{Policies: policies{Liveliness: wire.ManualByTopic}}, "[{liveliness automatic manual by topic}]"},
		{wire.Endpoint{Policies: policies{Exclusive: true}}, wire.Endpoint{}, "[{ownership exclusive shared}]"},
		{wire.Endpoint{Representations: []uint16{wire.XCDR2, wire.XCDR1}}, wire.Endpoint{}, "[{representation XCDR2 XCDR1}]"},
		{wire.Endpoint{Traits: wire.Native, Partitions: []string{"a*"}}, wire.Endpoint{Reliable: true, Traits: wire.AnyType, Partitions: []string{"*"}}, "[]"},
	} {
		if got := fmt.Sprint(Obstacles(&c.writer, &c.reader)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestAMirrorMatchesAnyWriterAndHasItsClass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := func(label string) time.Duration { return time.Duration(rapid.IntRange(0, 3).Draw(t, label)) }
		writer := &wire.Endpoint{
			Reliable: rapid.Bool().Draw(t, "reliable"), Partitions: rapid.SliceOfN(rapid.StringMatching(`[ab*?\[\]]{0,6}`), 0, 3).Draw(t, "partitions"),
			Policies: wire.Policies{
				Durability: wire.Durability(span("durability")), Deadline: span("deadline"), Lease: span("lease"),
				LatencyBudget: span("budget"), Exclusive: rapid.Bool().Draw(t, "exclusive"),
			},
		}
		mirror, _ := MirrorOf(writer)
		if obstacles := Obstacles(writer, mirror); obstacles != nil || ClassOf(mirror) != ClassOf(writer) {
			t.Fatalf("%v: %+v and %+v", obstacles, ClassOf(writer), ClassOf(mirror))
		}
		if len(writer.Partitions) > 0 && !slices.ContainsFunc(mirror.Partitions, func(name string) bool { return !strings.ContainsAny(name, "*?") }) {
			t.Fatalf("the mirror has only patterns: %q", mirror.Partitions)
		}
	})
}
