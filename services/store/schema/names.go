package schema

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	longestName = 64
	longestStem = 48 // leaves room for a hash and a number
	ownPrefix   = "sqlbus_"
)

var (
	plainName = regexp.MustCompile(`^\w{1,64}$`)
	notPlain  = regexp.MustCompile(`\W+`)
)

// Quote makes any name safe to put into a statement.
func Quote(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// TableName returns the name to try for a topic's table, for attempts counted from 1. A raw table holds
// samples of unknown type and leaves the plain name free.
func TableName(topic string, raw bool, attempt int) string {
	var suffix string
	if raw {
		suffix = "_raw"
	}
	if attempt > 1 {
		suffix += "_" + strconv.Itoa(attempt)
	}
	name := topic
	if !plainName.MatchString(topic) {
		name = simplify(topic)
	}
	if name == "" || strings.HasPrefix(strings.ToLower(name+suffix), ownPrefix) {
		name = strings.TrimSuffix("topic_"+name, "_")
	}
	if len(name+suffix) > longestName || strings.ContainsFunc(topic, func(r rune) bool { return r > unicode.MaxASCII }) {
		name = hashed(name, topic)
	}
	return name[max(0, len(name+suffix)-longestName):] + suffix
}

func simplify(name string) string {
	return strings.Trim(notPlain.ReplaceAllString(name, "_"), "_")
}

// hashed returns a plain name that resembles name and is the same for the same identity.
func hashed(name, identity string) string {
	stem := simplify(name)
	digest := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("%s_%x", stem[:min(len(stem), longestStem)], digest[:4])
}

// isColumnName reports whether the servers accept name, quoted, for a column of a user's.
func isColumnName(name string) bool {
	switch fold(name) {
	case "", "_rowid", "db_row_id", "db_trx_id", "db_roll_ptr", "fts_doc_id":
		return false
	}
	return !isSystem(fold(name)) && len([]rune(name)) <= longestName && name == strings.TrimSpace(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return r >= unicode.ReplacementChar || !unicode.IsPrint(r) })
}

// fold maps names that a server may take for the same column to the same text.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		if r = unicode.ToLower(unicode.ToUpper(r)); r == 'ß' {
			return 's'
		}
		return r
	}, norm.NFD.String(name))
}
