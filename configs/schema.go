package configs

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// sizeKeys may be given as numbers, although their defaults are strings.
var sizeKeys = []string{
	"ingest.ring", "journal.max_size", "database.buffer_pool", "query.memory", "query.min_memory", "query.max_memory", "topic.keep_size",
}

// listKeys are those of the lists that default.toml leaves empty.
const listKeys = `
[[query.declared]]
name = ""
sql = ""
cost = "0"
view = false
max_age = "0"
[[topic]]
name = ""
time = ""
validity = "0"
keep_for = "0"
keep_size = "0"
rollups = []
indexes = []
`

var typeNames = map[string]string{
	"Hash": "a table", "ArrayHash": "a table with its name in double square brackets",
	"Array": "a list in square brackets", "String": "a string in quotes",
	"Integer": "a whole number without quotes", "Bool": "true or false without quotes",
}

// schema is the keys of default.toml with their types. No other key exists.
type schema struct{ *toml.MetaData }

func (s schema) check(file *toml.MetaData) error {
	for _, key := range file.Keys() {
		want, got := s.Type(key...), file.Type(key...)
		switch {
		case want == "":
			return fmt.Errorf("unknown key %s; the nearest known key is %s", showKey(key.String()), s.nearest(key))
		case got == "Integer" && slices.Contains(sizeKeys, key.String()):
		case got != want && slices.Contains([]string{"cost", "max_age", "validity", "keep_for"}, key[len(key)-1]):
			return fmt.Errorf(`%s: must be a string with a unit, such as "500ms"`, key)
		case got != want:
			return fmt.Errorf("%s: must be %s", key, typeNames[want])
		}
	}
	return nil
}

// nearest allows for a misspelt key and for one in the wrong table.
func (s schema) nearest(key toml.Key) (best string) {
	least := math.MaxInt
	for _, known := range s.Keys() {
		name := distance(key[len(key)-1], known[len(known)-1])
		if d := 3*name + distance(key.String(), known.String()); d < least {
			best, least = known.String(), d
		}
	}
	return best
}

// distance is Levenshtein's, ignoring case.
func distance(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// showKey hides a key that is really a misplaced DSN.
func showKey(key string) string {
	if strings.Contains(key, "@") {
		return "(not shown, as it may hold a password)"
	}
	return key
}
