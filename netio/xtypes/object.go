package xtypes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

const (
	flagFinal   = 1 << 0
	flagMutable = 1 << 2

	flagOptional = 1 << 3
	flagKey      = 1 << 5
	flagDefault  = 1 << 6

	maxNameBytes = 256
	// maxPieces bounds the types and fields made for one topic, leaving Type.Check to judge all that are near its limit.
	maxPieces = 8 * types.MaxMembers
)

var errTooLarge = fmt.Errorf("the type has more than %d members, counting nested ones", types.MaxMembers)

// parser reads one complete TypeObject.
type parser struct {
	stream
	resolve func(hash) *types.Type
	pieces  *int
	refusal error // the object is well formed, but no Type can stand for it
}

func (p *parser) refuse(err error) {
	if p.refusal == nil {
		p.refusal = err
	}
}

func (p *parser) spend(pieces int) {
	if *p.pieces += pieces; *p.pieces > maxPieces {
		p.fail(errTooLarge)
	}
}

func (p *parser) make(t types.Type) *types.Type {
	p.spend(1)
	return &t
}

// object reads a TypeObject, less the size that it starts with.
func (p *parser) object() (t *types.Type) {
	if p.uint8() != kindComplete {
		p.fail(errMalformed)
	}
	t = unknown
	switch kind := p.uint8(); kind {
	case kindStruct:
		t = p.structure()
	case kindUnion:
		t = p.union()
	case kindEnum:
		t = p.enum()
	case kindAlias:
		p.uint16()
		p.delimited(func() { p.typeDetail() })
		t = p.element()
	case kindBitmask:
		p.delimited(func() { t = p.bitmask() })
	case kindBitset:
		p.delimited(func() { t = p.bitset() })
	case kindSequence:
		t = p.collection(types.Sequence, p.collectionBound(), p.element())
	case kindArray:
		p.delimited(func() { t = p.namedArray() })
	case kindMap:
		p.refuse(errMap)
		p.collectionBound()
		p.element()
		p.element()
	default:
		p.fail(fmt.Errorf("it is of the unknown kind %#02x", kind))
	}
	return t
}

func (p *parser) extensibility() types.Extensibility {
	switch flags := p.uint16(); {
	case flags&flagMutable != 0:
		return types.Mutable
	case flags&flagFinal != 0:
		return types.Final
	}
	return types.Appendable
}

func (p *parser) structure() *types.Type {
	t := p.make(types.Type{Kind: types.Struct, Extensibility: p.extensibility()})
	p.delimited(func() {
		base := p.identifier(0)
		t.Name = p.typeDetail()
		if base != nil && base != unknown {
			if base.Kind != types.Struct {
				p.refuse(fmt.Errorf("struct %s inherits from a %s", t.Name, base.Kind))
			}
			p.spend(len(base.Fields))
			t.Fields = slices.Clone(base.Fields)
		}
	})
	p.fields(t, func(f *types.Field, flags uint16) { f.Key, f.Optional = flags&flagKey != 0, flags&flagOptional != 0 })
	return t
}

func (p *parser) union() *types.Type {
	t := p.make(types.Type{Kind: types.Union, Extensibility: p.extensibility(), Discriminator: unknown})
	p.delimited(func() { t.Name = p.typeDetail() })
	p.delimited(func() {
		p.uint16()
		t.Discriminator = p.value(0)
		p.typeAnnotations()
	})
	p.fields(t, func(f *types.Field, flags uint16) {
		f.Default = flags&flagDefault != 0
		p.repeat(func() { f.Cases = append(f.Cases, caseValue(t.Discriminator.Kind, p.uint32())) })
	})
	return t
}

// caseValue undoes the cast to a signed 32-bit label.
func caseValue(discriminator types.Kind, label uint32) int64 {
	if discriminator.Unsigned() || discriminator == types.Char || discriminator == types.WideChar {
		return int64(label) & (1<<min(8*discriminator.Size(), 32) - 1)
	}
	return int64(int32(label))
}

// fields adds the members of a struct or union. The two differ in what follows a member's type, which finish reads.
func (p *parser) fields(t *types.Type, finish func(f *types.Field, flags uint16)) {
	p.list(func() {
		sound := p.refusal == nil
		id, flags := p.uint32(), p.uint16()
		f := types.Field{Type: p.value(0)}
		finish(&f, flags)
		if f.Name = p.memberDetail(); sound && p.refusal != nil {
			p.refusal = fmt.Errorf("field %.64q of %s: %w", f.Name, t.Name, p.refusal)
		}
		if t.Extensibility == types.Mutable {
			f.ID = id & types.MaxID
		}
		p.spend(1)
		t.Fields = append(t.Fields, f)
	})
	if name, found := repeated(t.Fields, func(f types.Field) string { return f.Name }); found {
		p.refuse(fmt.Errorf("%s has two fields named %q", t.Name, name))
	}
}

// repeated returns a name that two items have.
func repeated[T any](items []T, nameOf func(T) string) (twice string, found bool) {
	seen := make(map[string]bool, len(items))
	for _, item := range items {
		name := nameOf(item)
		if seen[name] {
			return name, true
		}
		seen[name] = true
	}
	return "", false
}

// enumHeader also starts a bit mask.
func (p *parser) enumHeader() (name string, bits int) {
	p.uint16()
	p.delimited(func() { bits, name = int(p.uint16()), p.typeDetail() })
	return name, bits
}

func (p *parser) enum() *types.Type {
	name, bits := p.enumHeader()
	t := p.make(types.Type{Kind: types.Enum, Name: name})
	if size := p.holder(bits).Kind.Size(); size < 4 {
		t.Bits = 8 * size
	}
	p.list(func() {
		var value int32
		p.delimited(func() {
			value = int32(p.uint32())
			p.uint16()
		})
		p.spend(1)
		t.Labels = append(t.Labels, types.Label{Name: p.memberDetail(), Value: value})
	})
	if _, found := repeated(t.Labels, func(l types.Label) string { return l.Name }); found || len(t.Labels) == 0 {
		p.refuse(fmt.Errorf("enum %s has no labels, or the same one twice", name))
	}
	return t
}

// masks are the integers that stand for bit masks. A collection knows them by their address.
var masks = map[types.Kind]*types.Type{
	types.Uint8: {Kind: types.Uint8}, types.Uint16: {Kind: types.Uint16}, types.Uint32: {Kind: types.Uint32}, types.Uint64: {Kind: types.Uint64},
}

func (p *parser) bitmask() *types.Type {
	_, bits := p.enumHeader()
	p.list(func() {
		p.uint16()
		p.uint16()
		p.memberDetail()
	})
	return cmp.Or(masks[p.holder(bits).Kind], unknown)
}

func (p *parser) bitset() *types.Type {
	bits := 0
	p.uint16()
	p.delimited(func() { p.typeDetail() })
	p.list(func() {
		position, _, count, _ := p.uint16(), p.uint16(), p.uint8(), p.uint8()
		bits = max(bits, int(position)+int(count))
		p.memberDetail()
	})
	return p.holder(bits)
}

// holder returns the smallest unsigned integer that has so many bits.
func (p *parser) holder(bits int) *types.Type {
	for _, kind := range []types.Kind{types.Uint8, types.Uint16, types.Uint32, types.Uint64} {
		if bits > 0 && bits <= 8*kind.Size() {
			return p.make(types.Type{Kind: kind})
		}
	}
	p.refuse(fmt.Errorf("no integer has %d bits", bits))
	return unknown
}

func (p *parser) collectionBound() (bound int) {
	p.uint16()
	p.delimited(func() {
		if bound = limit(p.number(4)); p.present() {
			p.typeAnnotations()
			p.text()
		}
	})
	return bound
}

func (p *parser) namedArray() *types.Type {
	var lengths []int
	p.uint16()
	p.delimited(func() {
		lengths = p.dimensions(4)
		p.typeAnnotations()
		p.text()
	})
	return p.array(lengths, p.element())
}

// element reads what a collection holds, or what a typedef names.
func (p *parser) element() *types.Type {
	t := unknown
	p.delimited(func() {
		p.uint16()
		t = p.value(0)
		p.memberAnnotations()
	})
	return t
}

// typeDetail returns the type's name.
func (p *parser) typeDetail() string {
	p.typeAnnotations()
	return p.checked(strings.TrimPrefix(p.text(), "::"))
}

// memberDetail returns the member's name.
func (p *parser) memberDetail() string {
	name := p.checked(p.text())
	p.memberAnnotations()
	return name
}

func (p *parser) checked(name string) string {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) {
		p.refuse(errors.New("a name is empty, too long or not printable UTF-8"))
		return "?"
	}
	return name
}
