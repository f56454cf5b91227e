package xtypes

import (
	"cmp"
	"crypto/md5"
	"errors"
	"fmt"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// maxChain bounds how many objects lie within each other. Typedefs and bases count here, but not in a Type's depth.
const maxChain = 4 * types.MaxDepth

var errWrongHash = errors.New("the peer sent a description that does not match its hash")

// object is a TypeObject that matches its hash.
type object struct {
	data []byte // little-endian
	uses []hash
}

// newObject checks and copies what a reply has for a hash. An object that is authentic but of no use is no
// error here: build says what is wrong with it.
func newObject(h hash, data []byte, big bool) (*object, error) {
	o := &object{data: slices.Clone(data)}
	if big || !h.matches(o.data) {
		p := parser{stream: newStream(o.data, big), resolve: func(hash) *types.Type { return unknown }, pieces: new(int)}
		p.rewrite = true
		if p.delimited(func() { p.object() }); !h.matches(o.data) {
			return nil, errWrongHash
		}
	}
	_, err := o.parse(new(int), func(used hash) *types.Type {
		o.uses = append(o.uses, used)
		return unknown
	})
	if err != nil {
		o.uses = nil
	}
	return o, nil
}

func (h hash) matches(data []byte) bool {
	sum := md5.Sum(data)
	return h == hash(sum[:len(h)])
}

func (o *object) parse(pieces *int, resolve func(hash) *types.Type) (t *types.Type, err error) {
	p := parser{stream: newStream(o.data, false), resolve: resolve, pieces: pieces}
	p.delimited(func() { t = p.object() })
	if errors.Is(p.err, errMalformed) {
		return nil, fmt.Errorf("the peer's description of the type: %w", p.err)
	}
	return t, cmp.Or(p.err, p.refusal)
}

// builder puts a type together from its objects.
type builder struct {
	find          func(hash) *object
	built         map[hash]*types.Type
	pieces, chain int
	err           error
}

// build needs find to have the root and everything that it uses.
func build(root hash, find func(hash) *object) (*types.Type, error) {
	b := builder{find: find, built: map[hash]*types.Type{}}
	t := b.resolve(root)
	if b.err != nil {
		return nil, b.err
	}
	if t.Kind != types.Struct {
		return nil, fmt.Errorf("the topic's type is a %s, and only structs are supported", t.Kind)
	}
	if err := t.Check(); err != nil {
		return nil, err
	}
	return t, nil
}

func (b *builder) resolve(h hash) *types.Type {
	if b.chain > maxChain {
		b.err = cmp.Or(b.err, errTooDeep)
	}
	// An object that is faulty may name others that were never fetched.
	if o := b.find(h); o != nil && b.built[h] == nil && b.err == nil {
		b.chain++
		t, err := o.parse(&b.pieces, b.resolve)
		b.built[h], b.err = t, cmp.Or(b.err, err)
		b.chain--
	}
	return cmp.Or(b.built[h], unknown)
}
