package idl

import (
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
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

// extensible reports whether the annotations choose the given extensibility, in either spelling.
func (list annotations) extensible(kind string) bool {
	chosen := strings.ToLower(joinTokens(list.find("extensibility").argument()))
	chosen = strings.Replace(strings.TrimSuffix(chosen, "_extensibility"), "extensible", "appendable", 1)
	return list.has(kind) || chosen == kind
}

// name gives what @sqlbus_name says, or else declared.
func (list annotations) name(declared string) (string, error) {
	a := list.find(nameAnnotation)
	if a == nil {
		return declared, nil
	}
	if tokens := a.argument(); len(tokens) == 1 && tokens[0].Type == stringToken {
		if name, err := strconv.Unquote(tokens[0].Value); err == nil {
			return name, nil
		}
	}
	return "", errorAt(a.Pos, "@%s needs a name in double quotes", nameAnnotation)
}
