package main

import (
	"strings"
	"unicode"
)

// script cuts lines of SQL into statements, as the mysql client does: at the delimiter, unless that is in
// quotes or a comment.
type script struct {
	delimiter string
	text      strings.Builder // of the statement so far
	started   bool            // it has more than spaces and comments
	closer    string          // what ends the quote or comment that is open
}

// feed takes one line, and returns the statements that end in it.
func (s *script) feed(line string) (statements []string) {
	if words := strings.Fields(line); !s.started && s.closer == "" && len(words) == 2 && strings.EqualFold(words[0], "DELIMITER") {
		s.delimiter = words[1]
		return nil
	}
	for line != "" {
		if s.closer == "" && strings.HasPrefix(line, s.delimiter) {
			statements, line = append(statements, s.take()...), line[len(s.delimiter):]
			continue
		}
		n := s.token(line)
		s.text.WriteString(line[:n])
		line = line[n:]
	}
	return statements
}

// token returns how much of the text to pass over next.
func (s *script) token(text string) int {
	switch {
	case s.closer != "" && strings.HasPrefix(text, s.closer):
		n := len(s.closer)
		s.closer = ""
		return n
	case (s.closer == "'" || s.closer == `"`) && text[0] == '\\':
		return min(2, len(text))
	case s.closer != "":
	case text[0] == '#' || strings.HasPrefix(text, "--") && (len(text) == 2 || text[2] <= ' '):
		return len(text)
	case strings.HasPrefix(text, "/*"):
		s.closer, s.started = "*/", s.started || strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!")
		return 2
	case strings.ContainsAny(text[:1], "'\"`"):
		s.closer, s.started = text[:1], true
	default:
		s.started = s.started || !unicode.IsSpace(rune(text[0]))
	}
	return 1
}

// take returns the statement so far, if there is one.
func (s *script) take() (statements []string) {
	if s.started {
		statements = []string{strings.TrimSpace(s.text.String())}
	}
	s.text.Reset()
	s.started = false
	return statements
}
