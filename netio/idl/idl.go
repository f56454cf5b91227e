// Package idl reads and writes types as OMG IDL.
//
// Text passes through the preprocessor, which yields tokens, then the grammar, which yields definitions,
// and then the resolver, which yields types. Constructs that the type model lacks are parsed all the same,
// so that only the structs that use them are refused.
package idl

import (
	"errors"
	"fmt"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Our own annotations.
const (
	timeAnnotation = "sqlbus_time" // an int64, or the int64s of a collection, hold times
	nameAnnotation = "sqlbus_name" // the real name, where that is no identifier
)

const maxAnnouncedBytes = 1 << 20

// Parse returns the structs of text in order of definition. Errors start with name:line:column. Where
// structs use an unsupported construct, it returns the other structs together with an error that matches
// errors.ErrUnsupported.
func Parse(name, text string) ([]*types.Type, error) {
	structs, err := compile(name, text, nil)
	if err != nil {
		return nil, err
	}
	var usable []*types.Type
	var refusals []error
	for _, s := range structs {
		if err := s.check(); err != nil {
			refusals = append(refusals, err)
		} else {
			usable = append(usable, s.typ)
		}
	}
	return usable, errors.Join(refusals...)
}

// ParseAnnounced returns the last struct of text, and so reverses Format. The text need not be trusted:
// work and memory stay in proportion to its length, and the type passes Check.
func ParseAnnounced(text string) (*types.Type, error) {
	if len(text) > maxAnnouncedBytes {
		return nil, fmt.Errorf("the announced type is longer than %d bytes", maxAnnouncedBytes)
	}
	structs, err := compile("announced type", text, nil)
	if err != nil {
		return nil, err
	}
	if len(structs) == 0 {
		return nil, errors.New("the announced type defines no struct")
	}
	last := structs[len(structs)-1]
	if err := last.check(); err != nil {
		return nil, err
	}
	return last.typ, nil
}

func compile(name, text string, include includer) ([]*symbol, error) {
	p := preprocessor{include: include, macros: map[string][]lexer.Token{}}
	if err := p.file(name, text); err != nil {
		return nil, err
	}
	tree, err := parse(append(p.tokens, p.end))
	if err != nil {
		return nil, err
	}
	r := resolver{symbols: map[string]*symbol{}, labels: map[string]int64{}, masks: map[*types.Type]bool{}, spareFields: types.MaxMembers + len(p.tokens)}
	if err := r.definitions("", tree.Definitions); err != nil {
		return nil, err
	}
	return r.structs, nil
}

func errorAt(pos lexer.Position, format string, args ...any) error {
	return participle.Errorf(pos, format, args...)
}

// refusal marks valid IDL that the type model cannot hold.
type refusal struct {
	pos    lexer.Position
	reason string
}

func unsupported(pos lexer.Position, what string) error {
	return &refusal{pos, what + " are not supported"}
}

func (r *refusal) Error() string { return r.pos.String() + ": " + r.reason }
func (r *refusal) Unwrap() error { return errors.ErrUnsupported }
