package cdr

import (
	"fmt"
	"reflect"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

type action uint8

const (
	copyNumbers     action = iota // count adjacent numbers of one size
	copyNumberSlice               // a slice of numbers
	convertBool
	convertString
	convertTime
	repeatArray // body, count times
	repeatSlice // body, for each element
	followPointer
)

// step moves one part of a Go value to or from the wire. A plan is the steps of a whole value, with nested
// structs written out.
type step struct {
	action   action
	prefixed bool
	offset   uintptr
	size     int // of an element in memory
	count    int
	minSize  int // of an element on the wire
	body     []step
	goType   reflect.Type // what to allocate
	field    string
}

// place says where a value lies: in memory, and by name for messages.
type place struct {
	offset uintptr
	field  string
}

func planMember(plan []step, f types.Field, m types.Member, outer place) ([]step, error) {
	at := place{outer.offset + m.Offset, outer.field + "." + m.GoName}
	if !f.Optional {
		return planValue(plan, f.Type, m.Type, at)
	}
	body, err := planValue(nil, f.Type, m.Type.Elem(), place{field: at.field})
	return append(plan, step{action: followPointer, offset: at.offset, body: body, goType: m.Type.Elem()}), err
}

func planValue(plan []step, t *types.Type, goType reflect.Type, at place) ([]step, error) {
	switch t.Kind {
	case types.Struct:
		members, err := types.Members(goType)
		for i := 0; i < len(members) && err == nil; i++ {
			plan, err = planMember(plan, t.Fields[i], members[i], at)
		}
		return plan, err
	case types.Array, types.Sequence:
		return planCollection(plan, t, goType, at)
	case types.Bool:
		return append(plan, step{action: convertBool, offset: at.offset}), nil
	case types.String:
		return append(plan, step{action: convertString, offset: at.offset}), nil
	case types.Time:
		return append(plan, step{action: convertTime, offset: at.offset, field: at.field}), nil
	default:
		if int(goType.Size()) != t.Kind.Size() {
			return nil, fmt.Errorf("field %s: %v is not 64 bits wide on this machine: use %v", at.field, goType, t.Kind)
		}
		return planNumbers(plan, at.offset, t.Kind.Size(), 1), nil
	}
}

// planNumbers extends the last step where memory and wire both run on without padding.
func planNumbers(plan []step, offset uintptr, size, count int) []step {
	if len(plan) > 0 {
		last := &plan[len(plan)-1]
		if last.action == copyNumbers && last.size == size && last.offset+uintptr(last.count*size) == offset {
			last.count += count
			return plan
		}
	}
	return append(plan, step{action: copyNumbers, offset: offset, size: size, count: count})
}

func planCollection(plan []step, t *types.Type, goType reflect.Type, at place) ([]step, error) {
	s := step{action: repeatSlice, prefixed: hasLengthPrefix(t), offset: at.offset, goType: goType}
	elem, goElem := t.Elem, goType.Elem()
	if t.Kind == types.Array {
		s.action, s.count = repeatArray, t.Length
		for ; elem.Kind == types.Array; elem, goElem = elem.Elem, goElem.Elem() {
			s.count *= elem.Length
		}
	}
	var err error
	if s.body, err = planValue(nil, elem, goElem, place{field: at.field}); err != nil {
		return nil, err
	}
	s.size, s.minSize = int(goElem.Size()), minWireSize(s.body)
	if !s.prefixed && s.body[0].action == copyNumbers {
		if t.Kind == types.Array {
			return planNumbers(plan, at.offset, s.size, s.count), nil
		}
		s.action = copyNumberSlice
	}
	return append(plan, s), nil
}

func minWireSize(plan []step) int {
	total := 0
	for _, s := range plan {
		switch s.action {
		case copyNumbers:
			total += s.count * s.size
		case repeatArray:
			total += s.count * s.minSize
		case convertBool, followPointer:
			total++
		case convertString, copyNumberSlice, repeatSlice:
			total += 4
		case convertTime:
			total += types.Time.Size()
		}
	}
	return total
}
