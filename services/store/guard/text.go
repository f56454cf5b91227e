package guard

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// checkText refuses whatever the parser and a server would split into tokens differently.
func checkText(sql string) error {
	if !utf8.ValidString(sql) {
		return refuse("text that is not UTF-8")
	}
	for token := range tokens(sql) {
		switch {
		case isQuote(token[0]):
		case token == `\`:
			return refuse("a backslash outside quotes")
		case hasAnyPrefix(token, "/*!", "/*M!", "/*T!", "/*+"):
			return refuse("an executable comment or optimizer hint")
		case strings.ContainsFunc(token, isControl):
			// For a server, a control character can start a comment after "--", and NUL ends one.
			return refuse("a control character outside quotes")
		}
	}
	return nil
}

// tokens cuts a statement into strings, quoted names, comments, words and single bytes.
func tokens(sql string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for length := 0; sql != ""; sql = sql[length:] {
			switch length = 1; {
			case isQuote(sql[0]):
				length = quotedLength(sql)
			case strings.HasPrefix(sql, "/*"):
				length = commentLength(sql, "/*", "*/")
			case sql[0] == '#':
				length = commentLength(sql, "#", "\n")
			case strings.HasPrefix(sql, "--") && len(sql) > 2 && sql[2] <= ' ':
				length = commentLength(sql, "--", "\n")
			}
			for isWordByte(sql[0]) && length < len(sql) && isWordByte(sql[length]) {
				length++
			}
			if !yield(sql[:length]) {
				return
			}
		}
	}
}

func isQuote(b byte) bool { return b == '\'' || b == '"' || b == '`' }

func isComment(token string) bool { return hasAnyPrefix(token, "/*", "#", "--") }

func isWordByte(b byte) bool {
	return b >= utf8.RuneSelf || b == '_' || b == '$' || unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b))
}

// quotedLength measures the string or name that sql starts with. A doubled quote reads as two in a row.
func quotedLength(sql string) int {
	quote := sql[0]
	for i := 1; i < len(sql); i++ {
		if sql[i] == quote {
			return i + 1
		}
		if sql[i] == '\\' && quote != '`' {
			i++
		}
	}
	return len(sql)
}

func commentLength(sql, opening, closing string) int {
	body, _, _ := strings.Cut(sql[len(opening):], closing)
	return min(len(opening)+len(body)+len(closing), len(sql))
}

func isControl(r rune) bool {
	return r <= unicode.MaxASCII && unicode.IsControl(r) && !unicode.IsSpace(r)
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}
