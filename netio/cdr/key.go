package cdr

import (
	"crypto/md5" //nolint:gosec // RTPS defines the key hash by it
	"errors"
	"reflect"
	"slices"
	"unsafe"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

const keyHashSize = 16

var errNotAKey = errors.New("the key hash is a digest")

// Keys gives the two forms in which RTPS names an instance of T: the serialised key, which is a payload of just
// the key fields, and the key hash. A serialised key lasts until the next call. Keys is for one goroutine.
type Keys[T any] struct {
	codec  *Codec[T]
	plan   []step
	fields []*types.Type

	value                 T
	serialised, bigEndian []byte
}

// NewKeys compiles the conversion of T's key fields.
func (c *Codec[T]) NewKeys() (*Keys[T], error) {
	k := &Keys[T]{codec: c}
	if !c.described.Keyed() {
		return k, nil
	}
	return k, k.add(c.described, reflect.TypeFor[T](), place{field: c.described.Name})
}

// add plans the keys of a struct. One that marks none is a key as a whole.
func (k *Keys[T]) add(t *types.Type, goType reflect.Type, at place) error {
	members, err := types.Members(goType)
	for i := 0; i < len(members) && err == nil; i++ {
		switch f, m := t.Fields[i], members[i]; {
		case !f.Key && t.Keyed():
		case f.Optional:
			err = errors.New("field " + at.field + "." + m.GoName + ": a pointer cannot be part of a key")
		case f.Type.Kind == types.Struct:
			err = k.add(f.Type, m.Type, place{at.offset + m.Offset, at.field + "." + m.GoName})
		default:
			k.fields = append(k.fields, f.Type)
			k.plan, err = planMember(k.plan, f, m, at)
		}
	}
	return err
}

// Of returns the key of a value.
func (k *Keys[T]) Of(v *T) (hash [keyHashSize]byte, serialised []byte, err error) {
	var w writer
	w.open(k.serialised[:0], k.codec.encoding)
	if k.serialised, err = w.finish(w.run(k.plan, unsafe.Pointer(v))); err != nil {
		return hash, nil, err
	}
	// The hash is the same bytes in big-endian order, or their digest if a key of this type can be too long.
	k.bigEndian = append(k.bigEndian[:0], k.serialised...)
	var s swapper
	err = s.open(k.bigEndian)
	for _, t := range k.fields {
		s.swap(t)
	}
	if key := k.bigEndian[headerSize:s.pos]; s.unbounded || len(key) > len(hash) {
		hash = md5.Sum(key) //nolint:gosec // as above
	} else {
		copy(hash[:], key)
	}
	return hash, k.serialised, err
}

// OfSample returns the key of a sample's payload.
func (k *Keys[T]) OfSample(payload []byte) ([keyHashSize]byte, []byte, error) {
	if len(k.plan) == 0 {
		return k.ofValue(nil)
	}
	return k.ofValue(k.codec.Decode(payload, &k.value))
}

// OfKey returns the key that another program serialised, in any encoding.
func (k *Keys[T]) OfKey(serialised []byte) ([keyHashSize]byte, []byte, error) {
	if len(k.plan) == 0 {
		return k.ofValue(nil)
	}
	err := k.Decode(serialised, &k.value)
	if err != nil && len(serialised) > headerSize && serialised[1]&^littleEndianBit == delimitedXCDR2 {
		// Cyclone DDS 0.10 gives the key of an appendable type that type's header, but no length.
		k.bigEndian = append(k.bigEndian[:0], serialised...)
		k.bigEndian[1] = plainXCDR2 | serialised[1]&littleEndianBit
		err = k.Decode(k.bigEndian, &k.value)
	}
	return k.ofValue(err)
}

// OfHash returns the key that a key hash holds undigested. Its writer's strings may have bounds that make it short.
func (k *Keys[T]) OfHash(hash [keyHashSize]byte) ([keyHashSize]byte, []byte, error) {
	k.bigEndian = append(append(k.bigEndian[:0], 0, k.codec.encoding, 0, 0), hash[:]...)
	if k.Decode(k.bigEndian, &k.value) != nil {
		return hash, nil, errNotAKey
	}
	return k.ofValue(nil)
}

func (k *Keys[T]) ofValue(err error) (hash [keyHashSize]byte, _ []byte, _ error) {
	if err != nil {
		return hash, nil, err
	}
	return k.Of(&k.value)
}

// Decode sets v to a value that has just the fields of a serialised key.
func (k *Keys[T]) Decode(serialised []byte, v *T) error {
	var r reader
	if err := r.open(serialised); err != nil {
		return err
	}
	*v = *new(T)
	r.run(k.plan, unsafe.Pointer(v))
	return r.err
}

// swapper turns the numbers of a little-endian payload round, in place.
type swapper struct {
	reader
	unbounded bool
}

func (s *swapper) number(size int) int {
	n := s.unsigned(size)
	slices.Reverse(s.data[s.pos-size : s.pos])
	return int(n)
}

func (s *swapper) swap(t *types.Type) {
	if t.Elem != nil && s.xcdr2() && hasLengthPrefix(t) {
		s.number(4)
	}
	switch t.Kind {
	case types.Struct:
		for _, f := range t.Fields {
			if !f.Optional || s.number(1) != 0 {
				s.swap(f.Type)
			}
		}
	case types.String:
		s.unbounded = true
		s.take(s.number(4), 1)
	case types.Sequence:
		s.unbounded = true
		for range s.number(4) {
			s.swap(t.Elem)
		}
	case types.Array:
		count := 1
		for ; t.Kind == types.Array; t = t.Elem {
			count *= t.Length
		}
		for range count {
			s.swap(t)
		}
	default:
		s.number(t.Kind.Size())
	}
}
