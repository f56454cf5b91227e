package idl

import (
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

type annotations []*annotation

func (list annotations) find(name string) *annotation {
	for _, a := range list {
		if strings.EqualFold(a.Name, name) {
			return a
		}
	}
	return nil
}

// argument gives the tokens of the only argument, with or without "value =" before it.
func (a *annotation) argument() []lexer.Token {
	if a == nil || a.Arguments == nil {
		return nil
	}
	tokens := a.Arguments.Tokens[1 : len(a.Arguments.Tokens)-1]
	if len(tokens) > 2 && tokens[1].Value == "=" {
		return tokens[2:]
	}
	return tokens
}

// has reports whether the annotation is present and not switched off, as in @key(FALSE).
func (list annotations) has(name string) bool {
	a := list.find(name)
	return a != nil && !strings.EqualFold(joinTokens(a.argument()), "false")
}

// extensibility gives what the annotations choose, in either spelling.
func (list annotations) extensibility() types.Extensibility {
	chosen := strings.ToLower(joinTokens(list.find("extensibility").argument()))
	chosen = strings.Replace(strings.TrimSuffix(chosen, "_extensibility"), "extensible", "appendable", 1)
	for _, e := range []types.Extensibility{types.Mutable, types.Appendable} {
		if list.has(e.String()) || chosen == e.String() {
			return e
		}
	}
	return types.Final
}

// name gives what @sqlbus_name says, or else declared.
func (list annotations) name(declared string) (string, error) {
	return list.find(nameAnnotation).text(declared)
}

// text gives the annotation's string, or fallback where the annotation is absent.
func (a *annotation) text(fallback string) (string, error) {
	if a == nil {
		return fallback, nil
	}
	if tokens := a.argument(); len(tokens) == 1 && tokens[0].Type == stringToken {
		if name, err := strconv.Unquote(tokens[0].Value); err == nil {
			return name, nil
		}
	}
	return "", errorAt(a.Pos, "@%s needs a name in double quotes", a.Name)
}
