package idl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// includer finds the file that an #include in the file from names. A file given before has no text.
type includer func(from, target string) (name, text string, err error)

// preprocessor turns a file and those it includes into one run of tokens.
type preprocessor struct {
	include    includer
	macros     map[string][]lexer.Token
	conditions []bool // of the open #if sections
	skipping   int    // how many of them are false
	spare      int    // tokens that macros may still add
	tokens     []lexer.Token
	end        lexer.Token
}

var (
	directivePattern = regexp.MustCompile(`(?s)^#\s*(\w*)\s*(.*)$`)
	includePattern   = regexp.MustCompile(`^["<]([^">]+)[">]`)
	conditionPattern = regexp.MustCompile(`^(!?) ?(?:defined (?:\( )?(\w+)(?: \))?|([01]))$`)
)

func lex(name, text string) ([]lexer.Token, error) {
	source, err := idlLexer.LexString(name, text)
	if err != nil {
		return nil, err
	}
	return lexer.ConsumeAll(source)
}

func (p *preprocessor) file(name, text string) error {
	tokens, err := lex(name, strings.TrimPrefix(text, "\uFEFF"))
	if err != nil {
		return err
	}
	p.spare += len(text)
	openBefore, last := len(p.conditions), len(tokens)-1
	for i := 0; i < last && err == nil; i++ {
		switch token := tokens[i]; {
		case token.Type == directiveToken:
			err = p.directive(token, tokens[i+1])
		case p.skipping > 0:
		case token.Type == unclosedToken:
			err = errorAt(token.Pos, "a comment or quotation is never closed")
		case token.Value == "@" && tokens[i+1].Value == "annotation":
			token.Value = "@annotation"
			p.tokens = append(p.tokens, token)
			i++
		default:
			p.tokens, err = p.expand(p.tokens, token)
		}
	}
	if p.end = tokens[last]; err == nil && len(p.conditions) > openBefore {
		return errorAt(p.end.Pos, "an #endif is missing")
	}
	return err
}

func (p *preprocessor) expand(dst []lexer.Token, token lexer.Token) ([]lexer.Token, error) {
	body, ok := p.macros[token.Value]
	if !ok {
		return append(dst, token), nil
	}
	if p.spare -= len(body); p.spare < 0 {
		return nil, errorAt(token.Pos, "macro %s expands to too much text", token.Value)
	}
	for _, t := range body {
		t.Pos = token.Pos
		dst = append(dst, t)
	}
	return dst, nil
}

func (p *preprocessor) directive(line, next lexer.Token) error {
	word, rest, args := splitDirective(line)
	switch {
	case word == "if" || word == "ifdef" || word == "ifndef":
		holds, err := p.holds(line.Pos, word, args, next)
		p.open(holds)
		return err
	case word == "else" || word == "endif":
		return p.close(line.Pos, word)
	case word == "elif":
		return errorAt(line.Pos, "#elif is not supported: use #else and #if")
	case p.skipping > 0:
	case word == "include":
		return p.splice(line.Pos, rest)
	case word == "define" && len(args) > 0:
		return p.define(args[0].Value, args[1:])
	case word == "undef" && len(args) > 0:
		delete(p.macros, args[0].Value)
	case word == "pragma" && len(args) > 0 && args[0].Value == "keylist":
		args[0].Value = "#keylist"
		args = slices.DeleteFunc(args, func(t lexer.Token) bool { return t.Value == ";" })
		p.tokens = append(append(p.tokens, args...), lexer.Token{Value: ";", Pos: line.Pos})
	case word == "error":
		return errorAt(line.Pos, "#error %s", rest)
	}
	return nil
}

// splitDirective gives what follows the directive's word as text, and as tokens where it is IDL.
func splitDirective(line lexer.Token) (word, rest string, args []lexer.Token) {
	parts := directivePattern.FindStringSubmatch(line.Value)
	if parts == nil {
		return "", "", nil
	}
	if tokens, err := lex("", parts[2]); err == nil {
		args = slices.DeleteFunc(tokens, func(t lexer.Token) bool { return t.EOF() || t.Value == `\` })
	}
	for i := range args {
		args[i].Pos = line.Pos
	}
	return parts[1], parts[2], args
}

func (p *preprocessor) define(name string, args []lexer.Token) (err error) {
	var body []lexer.Token
	for i := 0; i < len(args) && err == nil; i++ {
		body, err = p.expand(body, args[i])
	}
	p.macros[name] = body
	return err
}

func (p *preprocessor) holds(pos lexer.Position, word string, args []lexer.Token, next lexer.Token) (bool, error) {
	condition := joinTokens(args)
	if word == "ifndef" {
		// Files are included once anyway, and two of them may share a guard by mistake.
		if nextWord, _, nextArgs := splitDirective(next); nextWord == "define" && joinTokens(nextArgs) == condition {
			return true, nil
		}
	}
	prefixes := map[string]string{"ifdef": "defined ", "ifndef": "! defined "}
	parts := conditionPattern.FindStringSubmatch(prefixes[word] + condition)
	if parts == nil {
		if p.skipping > 0 {
			return false, nil
		}
		return false, errorAt(pos, "the condition %q is not supported: use 0, 1, defined(NAME) or !defined(NAME)", condition)
	}
	_, defined := p.macros[parts[2]]
	return (defined || parts[3] == "1") != (parts[1] == "!"), nil
}

func (p *preprocessor) open(holds bool) {
	p.conditions = append(p.conditions, holds)
	if !holds {
		p.skipping++
	}
}

func (p *preprocessor) close(pos lexer.Position, word string) error {
	last := len(p.conditions) - 1
	if last < 0 {
		return errorAt(pos, "#%s has no #if", word)
	}
	held := p.conditions[last]
	if p.conditions = p.conditions[:last]; !held {
		p.skipping--
	}
	if word == "else" {
		p.open(!held)
	}
	return nil
}

func (p *preprocessor) splice(pos lexer.Position, rest string) error {
	target := includePattern.FindStringSubmatch(rest)
	switch {
	case p.include == nil:
		return errorAt(pos, "#include works only in files")
	case target == nil:
		return errorAt(pos, "#include needs a file name in quotes or angle brackets")
	}
	name, text, err := p.include(pos.Filename, target[1])
	if err != nil {
		return errorAt(pos, "%v", err)
	}
	return p.file(name, text)
}

func joinTokens(tokens []lexer.Token) string {
	values := make([]string, len(tokens))
	for i, t := range tokens {
		values[i] = t.Value
	}
	return strings.Join(values, " ")
}
