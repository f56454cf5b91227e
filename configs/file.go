package configs

import (
	"cmp"
	_ "embed" // for default.toml
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

//go:embed default.toml
var defaultTOML string

// mayHoldSecret matches a line that is, or was meant to be, part of a DSN or a private key.
var mayHoldSecret = regexp.MustCompile(`(?i)dsn|:.*@|@(tcp|unix|/)|(site|host)_key`)

// defaults also returns the keys that a file may have, with those of the example.
func defaults(example string) (*Config, schema, error) {
	c := new(Config)
	meta, err := toml.Decode(defaultTOML+listKeys+example, c)
	c.Query.Declared, c.Topics = nil, nil
	return c, schema{&meta}, err
}

// ParseExtended checks the content of a file that may also hold tables of the caller's, and decodes those into
// more. The example names their keys and gives each its type. Neither the environment nor the flags apply.
func ParseExtended(file string, content []byte, example string, more any) (*Config, error) {
	c, known, err := defaults(example)
	if err != nil {
		return nil, err
	}
	c.File = file
	if err := c.decode(content, known, more); err != nil {
		return nil, err
	}
	return c, c.Bus.checkReach()
}

// readFile lays c.File over c.
func (c *Config) readFile(known schema) error {
	if err := makeAbsolute(&c.File); err != nil {
		return err
	}
	content, err := os.ReadFile(c.File)
	if err != nil {
		return fmt.Errorf("read the configuration: %w", err)
	}
	if err := cmp.Or(c.decode(content, known), c.Record.checkFiles()); err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	return nil
}

// Parse decodes a TOML file that is wholly the caller's, with the same checks and messages. The example names every
// key and gives each its type.
func Parse(content []byte, example string, target any) error {
	keys, err := toml.Decode(example, new(map[string]any))
	if err != nil {
		return err
	}
	return schema{&keys}.decode(content, target)
}

func (s schema) decode(content []byte, targets ...any) error {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	if err != nil {
		return err
	}
	var document toml.Primitive
	meta, err := toml.Decode(text, &document)
	if err != nil {
		return explain(err, text)
	}
	if err := s.check(&meta); err != nil {
		return err
	}
	for _, target := range targets {
		if err := meta.PrimitiveDecode(document, target); err != nil {
			return explain(err, text)
		}
	}
	return nil
}

func (c *Config) decode(content []byte, known schema, more ...any) error {
	if err := known.decode(content, append(more, c)...); err != nil {
		return err
	}
	c.Dir, c.KeyFile = Beside(c.File, c.Dir), Beside(c.File, c.KeyFile)
	for i, p := range c.Record.Types {
		c.Record.Types[i] = Beside(c.File, p)
	}
	return c.check()
}

// explain rewords a TOML error. The parser quotes what it stumbled on, which could be a password.
func explain(err error, text string) error {
	var parse toml.ParseError
	if !errors.As(err, &parse) {
		return errors.New(strings.TrimPrefix(err.Error(), "toml: "))
	}
	lines := strings.Split(text, "\n")
	line := lines[min(max(parse.Position.Line, 1), len(lines))-1]
	line, _, _ = strings.Cut(line, " #")
	if strings.HasPrefix(line, "#") {
		line = ""
	}
	switch {
	case strings.ContainsAny(line, "“”‘’„"):
		parse.Message = `curly quotes are not TOML; use straight ones, " or '`
	case mayHoldSecret.MatchString(parse.LastKey + line):
		parse.Message = "not valid TOML (not shown, as it may hold a password); set it once, in single quotes"
	case strings.HasPrefix(parse.Message, "invalid UTF-8"):
		parse.Message += "; save the file as UTF-8"
	case strings.HasPrefix(parse.Message, "expected value"):
		parse.Message += "; text goes in quotes, and true and false in lower case"
	}
	if parse.LastKey == "" {
		return fmt.Errorf("line %d: %s", parse.Position.Line, parse.Message)
	}
	return fmt.Errorf("line %d: %s: %s", parse.Position.Line, showKey(parse.LastKey), parse.Message)
}

// Beside resolves a path that a file holds.
func Beside(file, p string) string {
	if rest, ok := strings.CutPrefix(p, "~/"); ok && homeDir() != "" {
		return filepath.Join(homeDir(), rest)
	}
	if p == "" || filepath.IsAbs(p) {
		return p
	}
	return filepath.Join(filepath.Dir(file), p)
}
