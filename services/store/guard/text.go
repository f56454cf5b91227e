package guard

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// checkText refuses whatever the parser and a server would split into tokens differently.
func checkText(sql string) error {
	if !utf8.ValidString(sql) {
		return refuse("text that is not UTF-8")
	}
	for sql != "" {
		length := 1
		switch {
		case sql[0] == '\'' || sql[0] == '"' || sql[0] == '`':
			sql = sql[quotedLength(sql):]
			continue
		case sql[0] == '\\':
			return refuse("a backslash outside quotes")
		case hasAnyPrefix(sql, "/*!", "/*M!", "/*T!", "/*+"):
			return refuse("an executable comment or optimizer hint")
		case strings.HasPrefix(sql, "/*"):
			length = commentLength(sql, "/*", "*/")
		case sql[0] == '#':
			length = commentLength(sql, "#", "\n")
		case strings.HasPrefix(sql, "--") && len(sql) > 2 && sql[2] <= ' ':
			length = commentLength(sql, "--", "\n")
		}
		// For a server, a control character can start a comment after "--", and NUL ends one.
		if strings.ContainsFunc(sql[:length], isControl) {
			return refuse("a control character outside quotes")
		}
		sql = sql[length:]
	}
	return nil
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
