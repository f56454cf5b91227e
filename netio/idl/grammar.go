package idl

import (
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

var idlLexer = lexer.MustSimple([]lexer.SimpleRule{
	{Name: "space", Pattern: `\s+`},
	{Name: "String", Pattern: `L?"(?:\\.|[^"\\\n])*"|L?'(?:\\.|[^'\\\n])*'`},
	{Name: "Ident", Pattern: `[A-Za-z_]\w*`},
	{Name: "comment", Pattern: `//[^\n]*|/\*(?s:.*?)\*/`},
	{Name: "Unclosed", Pattern: `/\*(?s:.*)|["'][^\n]*`},
	{Name: "Number", Pattern: `\.?\d[\w.]*`},
	{Name: "Directive", Pattern: `#(?:\\\r?\n|/\*(?s:.*?)\*/|[^\n])*`},
	{Name: "Punct", Pattern: `::|[[:punct:]]`},
})

var (
	identToken     = idlLexer.Symbols()["Ident"]
	stringToken    = idlLexer.Symbols()["String"]
	unclosedToken  = idlLexer.Symbols()["Unclosed"]
	directiveToken = idlLexer.Symbols()["Directive"]
)

type specification struct {
	Definitions []*definition `parser:"@@*"`
}

type definition struct {
	Pos         lexer.Position
	Annotations annotations `parser:"@@*"`
	Keylist     *keylist    `parser:"( '#keylist' @@"`
	Module      *module     `parser:"| 'module' @@"`
	Struct      *structure  `parser:"| 'struct' @@"`
	Union       *union      `parser:"| 'union' @@"`
	Enum        *enum       `parser:"| 'enum' @@"`
	Bitmask     *enum       `parser:"| 'bitmask' @@"`
	Bitset      *bitset     `parser:"| 'bitset' @@"`
	Typedef     *member     `parser:"| 'typedef' @@"`
	Const       *constDecl  `parser:"| 'const' @@"`
	Other       *other      `parser:"| @@ ) ';'"`
}

type keylist struct {
	Struct string     `parser:"@( '::'? Ident ( '::' Ident )* )"`
	Keys   []*keyPath `parser:"( @@ ','? )*"`
}

type keyPath struct {
	Names []string `parser:"@Ident ( '.' @Ident )*"`
}

type module struct {
	Name        string        `parser:"@Ident"`
	Definitions []*definition `parser:"'{' @@* '}'"`
}

type structure struct {
	Name    string    `parser:"@Ident"`
	Base    string    `parser:"( ':' @( '::'? Ident ( '::' Ident )* ) )?"`
	Defined bool      `parser:"( @'{'"`
	Members []*member `parser:"  ( @@ ';' )* '}' )?"`
}

type union struct {
	Name     string    `parser:"@Ident"`
	Switch   *typeSpec `parser:"( 'switch' '(' @@ ')'"`
	Branches []*branch `parser:"  '{' @@* '}' )?"`
}

type branch struct {
	Annotations annotations  `parser:"@@*"`
	Labels      []*caseLabel `parser:"( @@ ':' )*"`
	Member      *member      `parser:"@@ ';'"`
}

type caseLabel struct {
	Pos   lexer.Position
	Value *label `parser:"'default' | 'case' @@"`
}

type bitset struct {
	Name   string      `parser:"@Ident"`
	Base   string      `parser:"( ':' @( '::'? Ident ( '::' Ident )* ) )?"`
	Fields []*bitfield `parser:"'{' @@* '}'"`
}

type bitfield struct {
	Annotations annotations `parser:"@@*"`
	Width       *width      `parser:"'bitfield' '<' @@"`
	Holder      *typeSpec   `parser:"( ',' @@ )? '>'"`
	Names       []string    `parser:"( @Ident ','? )* ';'"`
}

type member struct {
	Type        *typeSpec     `parser:"@@"`
	Declarators []*declarator `parser:"@@ ( ',' @@ )*"`
}

type declarator struct {
	Pos        lexer.Position
	Name       string        `parser:"@Ident"`
	Dimensions []*expression `parser:"( '[' @@ ']' )*"`
}

type typeSpec struct {
	Pos         lexer.Position
	Annotations annotations `parser:"@@*"`
	Elem        *typeSpec   `parser:"( 'sequence' '<' @@"`
	ElemBound   *bound      `parser:"  ( ',' @@ )? '>'"`
	Map         []*typeSpec `parser:"| 'map' '<' @@ ',' @@"`
	MapBound    *bound      `parser:"  ( ',' @@ )? '>'"`
	Words       []string    `parser:"| @( 'unsigned'? ( 'short' | 'long' ( 'long' | 'double' )? ) )"`
	Name        string      `parser:"| @( '::'? Ident ( '::' Ident )* )"`
	Bound       *bound      `parser:"  ( '<' @@ '>' )? )"`
}

type enum struct {
	Name   string        `parser:"@Ident"`
	Labels []*enumerator `parser:"'{' @@ ( ',' @@? )* '}'"`
}

type enumerator struct {
	Pos         lexer.Position
	Annotations annotations `parser:"@@*"`
	Name        string      `parser:"@Ident"`
	Value       *expression `parser:"( '=' @@ )?"`
}

type constDecl struct {
	Type  *typeSpec   `parser:"@@"`
	Name  string      `parser:"@Ident '='"`
	Value *expression `parser:"@@"`
}

// other is a definition of which only the name matters.
type other struct {
	Keyword string  `parser:"( 'local' | 'abstract' | 'custom' )? @( 'interface' | 'exception' | 'valuetype' | 'native' | '@annotation' )"`
	Name    string  `parser:"@Ident"`
	Nests   []*nest `parser:"( @@ | ~( '(' | ')' | '{' | '}' | ';' ) )*"`
}

type annotation struct {
	Pos       lexer.Position
	Name      string `parser:"'@' @Ident"`
	Arguments *nest  `parser:"@@?"`
}

// The remaining rules keep their tokens, which are evaluated only where a number is needed.
type expression struct {
	Tokens []lexer.Token
	Nests  []*nest `parser:"( @@ | ~( '(' | ')' | '{' | '}' | ';' | ',' | ']' ) )+"`
}

type bound struct {
	Tokens []lexer.Token
	Nests  []*nest `parser:"( @@ | ~( '(' | ')' | '{' | '}' | ';' | '>' ) )+"`
}

type width struct {
	Tokens []lexer.Token
	Nests  []*nest `parser:"( @@ | ~( '(' | ')' | '{' | '}' | ';' | ',' | '>' ) )+"`
}

type label struct {
	Tokens []lexer.Token
	Nests  []*nest `parser:"( @@ | ~( '(' | ')' | '{' | '}' | ';' | ':' ) )+"`
}

type nest struct {
	Tokens []lexer.Token
	Nests  []*nest `parser:"( '(' | '{' ) ( @@ | ~( '(' | ')' | '{' | '}' ) )* ( ')' | '}' )"`
}

// The parser never backtracks further than one token, so its work is linear.
var parser = sync.OnceValue(func() *participle.Parser[specification] {
	return participle.MustBuild[specification](participle.Lexer(idlLexer))
})

func parse(tokens []lexer.Token) (*specification, error) {
	if err := checkNesting(tokens); err != nil {
		return nil, err
	}
	stream := tokenStream(tokens)
	peeker, err := lexer.Upgrade(&stream)
	if err != nil {
		return nil, err
	}
	return parser().ParseFromLexer(peeker)
}

// checkNesting bounds the parser's recursion, which happens only at brackets and at collections.
func checkNesting(tokens []lexer.Token) error {
	const limit = 2 * types.MaxDepth
	var collections []int // for each open bracket, the collections since its last semicolon
	current := 0
	for i, token := range tokens {
		switch token.Value {
		case "(", "{":
			collections, current = append(collections, current), 0
		case ")", "}":
			if last := len(collections) - 1; last >= 0 {
				collections, current = collections[:last], collections[last]
			}
		case "sequence", "map":
			if tokens[i+1].Value == "<" {
				current++
			}
		case ";":
			current = 0
		}
		if len(collections) > limit || current > limit {
			return errorAt(token.Pos, "the text is nested more than %d deep", limit)
		}
	}
	return nil
}

// tokenStream feeds the parser. Its last token is the end of the text.
type tokenStream []lexer.Token

func (s *tokenStream) Next() (lexer.Token, error) {
	token := (*s)[0]
	*s = (*s)[1:]
	return token, nil
}
