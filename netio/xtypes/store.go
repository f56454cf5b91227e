package xtypes

import (
	"errors"

	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

const (
	maxParts       = types.MaxMembers // of one lookup
	maxHolds       = 1 << 18          // the parts of all lookups, counting a shared one for each
	maxObjectBytes = 4 << 20
	maxStoreBytes  = 32 << 20
)

var (
	errBusy       = errors.New("too many types are being looked up at once")
	errHugeObject = errors.New("the description of the type takes more than 4 MiB")
)

// store has the objects that lookups under way want, once each. Nothing else from a reply is kept.
type store struct {
	parts        map[hash]*part
	holds, bytes int
}

type part struct {
	object  *object // nil until it arrives
	askedOf *rtps.Peer
	users   map[*lookup]struct{}
}

// hold keeps a place for an object until l is released.
func (s *store) hold(l *lookup, h hash) (*part, error) {
	switch _, held := l.parts[h]; {
	case held:
		return s.parts[h], nil
	case len(l.parts) == maxParts:
		return nil, errTooLarge
	case s.holds == maxHolds:
		return nil, errBusy
	case s.parts[h] == nil:
		s.parts[h] = &part{users: map[*lookup]struct{}{}}
	}
	s.holds++
	l.parts[h] = false
	s.parts[h].users[l] = struct{}{}
	return s.parts[h], nil
}

// fill puts an object in its place.
func (s *store) fill(h hash, data []byte, big bool) error {
	switch {
	case len(data) > maxObjectBytes:
		return errHugeObject
	case s.bytes+len(data) > maxStoreBytes:
		return errBusy
	}
	o, err := newObject(h, data, big)
	if err == nil {
		s.parts[h].object = o
		s.bytes += len(o.data)
	}
	return err
}

func (s *store) find(h hash) *object {
	if p := s.parts[h]; p != nil {
		return p.object
	}
	return nil
}

func (s *store) release(l *lookup) {
	s.holds -= len(l.parts)
	for h := range l.parts {
		p := s.parts[h]
		if delete(p.users, l); len(p.users) == 0 {
			delete(s.parts, h)
			if p.object != nil {
				s.bytes -= len(p.object.data)
			}
		}
	}
}

// blame tells those who wait for the object why it may never come.
func (p *part) blame(fault error) {
	for l := range p.users {
		l.fault = fault
	}
}
