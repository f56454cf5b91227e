package bus

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/ros"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	maxNameLength = 255
	maxPartitions = 64
)

// Spec describes a reader or a writer.
type Spec struct {
	Topic          string
	Type           *types.Type // nil for a reader that learns it from each writer
	TypeName       string      // when it is not Type's
	BestEffort     bool
	TransientLocal bool
	IgnoreLocal    bool
	Partitions     []string
	Traits         wire.Traits
	UserData       []byte
	Backlog        int // writers: bytes of history

	wire.Policies           // but for Durability, which TransientLocal sets
	Changes       bool      // readers: queue the changes of instances and writers among the samples
	Keys          rtps.Keys // readers: set if and only if NeedsKeys
}

// NeedsKeys reports whether a reader has to know the instance of each sample.
func (s *Spec) NeedsKeys() bool {
	return s.Depth > 0 || s.Deadline > 0 || s.Exclusive || s.Spacing > 0 || s.Changes
}

// Check refuses a spec whose names cannot be announced.
func (s *Spec) Check() error {
	if s.Topic == "" {
		return errors.New("the topic needs a name")
	}
	if strings.HasPrefix(s.Topic, "sqlbus/") && !s.Traits.Has(wire.Internal) {
		return fmt.Errorf("topic %q: names that start with sqlbus/ are the bus's own", s.Topic)
	}
	if len(s.Partitions) > maxPartitions {
		return fmt.Errorf("%d partitions are over the limit of %d", len(s.Partitions), maxPartitions)
	}
	for _, name := range append([]string{s.Topic, s.TypeName}, s.Partitions...) {
		if len(name) > maxNameLength || !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
			return fmt.Errorf("%.40q cannot name a topic, type or partition: use at most %d bytes of UTF-8, without NUL", name, maxNameLength)
		}
	}
	return nil
}

func (b *Bus) endpoint(s *Spec, writer bool) (*wire.Endpoint, rtps.Options) {
	e := &wire.Endpoint{
		Topic: configs.DDSTopic(s.Topic), TypeName: cmp.Or(s.TypeName, "sqlbus::Any"), Partitions: s.Partitions, UserData: s.UserData,
		Reliable: !s.BestEffort, Policies: s.Policies,
		Representations: []uint16{wire.XCDR1, wire.XCDR2}, Traits: s.Traits | wire.Native, Site: b.Key.Site(),
	}
	if s.TransientLocal {
		e.Durability = wire.TransientLocal
	}
	o := rtps.Options{IgnoreLocal: s.IgnoreLocal}
	if s.Type != nil {
		e.TypeName, o.Keyed = ros.DDSType(cmp.Or(s.TypeName, s.Type.Name)), s.Type.Keyed()
	}
	if writer {
		e.IDL, e.Representations = idl.Format(s.Type), []uint16{wire.XCDR1}
		if cdr.UsesXCDR2(s.Type) {
			e.Representations[0] = wire.XCDR2
		}
	}
	return e, o
}
