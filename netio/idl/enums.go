package idl

import (
	"math"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

func (r *resolver) enum(scope string, d *definition) (*types.Type, error) {
	bits, err := r.bitBound(scope, d, 32)
	if err != nil {
		return nil, err
	}
	name, err := d.Annotations.name(scope + unescape(d.Enum.Name))
	if err != nil {
		return nil, err
	}
	t := &types.Type{Kind: types.Enum, Name: name}
	if bits <= 16 {
		t.Bits = 8 * holderOf(bits).Kind.Size()
	}
	var value int64
	for _, e := range d.Enum.Labels {
		if value, err = r.enumerate(scope, e, "value", value, math.MinInt32, math.MaxInt32); err != nil {
			return nil, err
		}
		if name, err = e.Annotations.name(unescape(e.Name)); err != nil {
			return nil, err
		}
		t.Labels = append(t.Labels, types.Label{Name: name, Value: int32(value)})
		r.declareLabel(scope, d.Enum.Name, e.Name, value)
		value++
	}
	return t, nil
}

// enumerate gives the number that an enumerator states, or else implied.
func (r *resolver) enumerate(scope string, e *enumerator, annotation string, implied, least, most int64) (int64, error) {
	tokens := e.Annotations.find(annotation).argument()
	if e.Value != nil {
		tokens = e.Value.Tokens
	}
	if tokens == nil {
		return implied, nil
	}
	return r.evaluateWithin(scope, e.Pos, tokens, least, most)
}

// declareLabel makes a label known beside its type, as IDL has it, and within it, as many compilers allow.
func (r *resolver) declareLabel(scope, owner, name string, value int64) {
	r.labels[scope+unescape(name)] = value
	if len(owner) <= maxScopedName {
		r.labels[scope+unescape(owner)+"::"+unescape(name)] = value
	}
}

func (r *resolver) bitBound(scope string, d *definition, most int64) (int64, error) {
	if a := d.Annotations.find("bit_bound"); a != nil {
		return r.evaluateWithin(scope, a.Pos, a.argument(), 1, most)
	}
	return 32, nil
}

func (r *resolver) bitmask(scope string, d *definition) (*types.Type, error) {
	bits, err := r.bitBound(scope, d, 64)
	if err != nil {
		return nil, err
	}
	var position int64
	for _, flag := range d.Bitmask.Labels {
		if position, err = r.enumerate(scope, flag, "position", position, 0, bits-1); err != nil {
			return nil, err
		}
		r.declareLabel(scope, d.Bitmask.Name, flag.Name, 1<<position)
		position++
	}
	return holderOf(bits), nil
}

func (r *resolver) bitsetWidth(scope string, d *definition) (bits int64, err error) {
	if d.Bitset.Base != "" {
		base, err := r.lookup(scope, d.Pos, d.Bitset.Base)
		if err != nil {
			return 0, err
		}
		bits = base.value
	}
	for _, f := range d.Bitset.Fields {
		width, err := r.evaluateWithin(scope, f.Width.Tokens[0].Pos, f.Width.Tokens, 1, 64)
		if err != nil {
			return 0, err
		}
		bits += width * int64(max(len(f.Names), 1))
	}
	if bits > 64 {
		return 0, unsupported(d.Pos, "bit sets wider than 64 bits")
	}
	return bits, nil
}

// holderOf gives the smallest unsigned integer with that many bits.
func holderOf(bits int64) *types.Type {
	for _, kind := range []types.Kind{types.Uint8, types.Uint16, types.Uint32} {
		if bits <= int64(8*kind.Size()) {
			return &types.Type{Kind: kind}
		}
	}
	return &types.Type{Kind: types.Uint64}
}
