package idl

import (
	"go/constant"
	"go/token"
	"regexp"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

const maxExpressionTokens = 256

var operators = map[string]struct {
	precedence int
	op         token.Token
}{
	"|": {1, token.OR}, "^": {2, token.XOR}, "&": {3, token.AND}, "<": {4, token.SHL}, ">": {4, token.SHR},
	"+": {5, token.ADD}, "-": {5, token.SUB}, "*": {6, token.MUL}, "%": {6, token.REM},
	"/": {6, token.QUO_ASSIGN}, // go/constant's name for division of whole numbers
}

// evaluator computes a whole number from tokens. After a failure it has no tokens left.
type evaluator struct {
	resolver *resolver
	scope    string
	pos      lexer.Position
	tokens   []lexer.Token
	err      error
}

func (r *resolver) evaluate(scope string, pos lexer.Position, tokens []lexer.Token) (int64, error) {
	if len(tokens) > maxExpressionTokens {
		return 0, errorAt(pos, "the expression is too long")
	}
	e := evaluator{resolver: r, scope: scope, pos: pos, tokens: tokens}
	result := e.binary(1)
	value, fits := constant.Int64Val(result)
	if unsigned, ok := constant.Uint64Val(result); ok && !fits {
		value, fits = int64(unsigned), true // as the type model holds a uint64
	}
	if len(e.tokens) > 0 || !fits {
		e.fail(errorAt(pos, "%s is not a whole number of 64 bits", joinTokens(tokens)))
	}
	return value, e.err
}

func (r *resolver) evaluateWithin(scope string, pos lexer.Position, tokens []lexer.Token, least, most int64) (int64, error) {
	value, err := r.evaluate(scope, pos, tokens)
	if err == nil && (value < least || value > most) {
		return 0, errorAt(pos, "%d is not between %d and %d", value, least, most)
	}
	return value, err
}

func (e *evaluator) fail(err error) constant.Value {
	if e.err == nil {
		e.err = err
	}
	e.tokens = nil
	return constant.MakeInt64(1)
}

func (e *evaluator) peek() lexer.Token {
	if len(e.tokens) == 0 {
		return lexer.Token{}
	}
	return e.tokens[0]
}

func (e *evaluator) accept(text string) bool {
	found := len(e.tokens) > 0 && e.tokens[0].Value == text
	if found {
		e.tokens = e.tokens[1:]
	}
	return found
}

func (e *evaluator) binary(minPrecedence int) constant.Value {
	left := e.operand()
	for {
		text := e.peek().Value
		operator := operators[text]
		if operator.precedence < minPrecedence {
			return left
		}
		e.accept(text)
		shift := operator.op == token.SHL || operator.op == token.SHR
		if shift && !e.accept(text) {
			return e.fail(errorAt(e.pos, "unexpected %q in the expression", text))
		}
		right := e.binary(operator.precedence + 1)
		switch places, fits := constant.Uint64Val(right); {
		case shift && (!fits || places > 63):
			return e.fail(errorAt(e.pos, "a shift must be by 0 to 63 places"))
		case shift:
			left = constant.Shift(left, operator.op, uint(places))
		case constant.Sign(right) == 0 && (text == "/" || text == "%"):
			return e.fail(errorAt(e.pos, "the expression divides by zero"))
		default:
			left = constant.BinaryOp(left, operator.op, right)
		}
	}
}

func (e *evaluator) operand() constant.Value {
	switch next := e.peek(); {
	case e.accept("-"):
		return constant.UnaryOp(token.SUB, e.operand(), 0)
	case e.accept("~"):
		return constant.UnaryOp(token.XOR, e.operand(), 0)
	case e.accept("+"):
		return e.operand()
	case e.accept("("):
		value := e.binary(1)
		e.accept(")")
		return value
	case e.accept("TRUE") || e.accept("true"):
		return constant.MakeInt64(1)
	case e.accept("FALSE") || e.accept("false"):
		return constant.MakeInt64(0)
	case next.Type == stringToken:
		return e.character()
	case next.Type == identToken || next.Value == "::":
		return e.named()
	default:
		value, err := strconv.ParseUint(next.Value, 0, 64)
		if err != nil {
			return e.fail(errorAt(e.pos, "%q is not a whole number", next.Value))
		}
		e.accept(next.Value)
		return constant.MakeUint64(value)
	}
}

var shortEscape = regexp.MustCompile(`^'\\(?:([0-7]{1,3})|[xu]([[:xdigit:]]{1,4}))'$`)

func (e *evaluator) character() constant.Value {
	literal := e.peek().Value
	e.accept(literal)
	text := strings.TrimPrefix(literal, "L")
	// IDL lets an escape have fewer digits than Go does.
	if digits := shortEscape.FindStringSubmatch(text); digits != nil {
		number := "0" + digits[1]
		if digits[2] != "" {
			number = "0x" + digits[2]
		}
		return constant.MakeFromLiteral(number, token.INT, 0)
	}
	value, _, rest, err := strconv.UnquoteChar(text[1:], '\'')
	if err != nil || text[0] != '\'' || rest != "'" {
		return e.fail(errorAt(e.pos, "%s is not a whole number or a character", literal))
	}
	return constant.MakeInt64(int64(value))
}

func (e *evaluator) named() constant.Value {
	pos, name := e.peek().Pos, ""
	for next := e.peek(); next.Type == identToken || next.Value == "::"; next = e.peek() {
		name += next.Value
		e.accept(next.Value)
	}
	s, err := e.resolver.lookup(e.scope, pos, name)
	switch {
	case err != nil:
		return e.fail(err)
	case s.typ != nil:
		return e.fail(errorAt(pos, "%s is a type, not a constant", name))
	}
	return constant.MakeInt64(s.value)
}
