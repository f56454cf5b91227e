package idl

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

var identifierPattern = regexp.MustCompile(`^[A-Za-z]\w*$`)

var keywords = strings.Fields(`abstract alias annotation any attribute bitfield bitmask bitset boolean case char
	component connector const consumes context custom default double emits enum eventtype exception factory
	false finder fixed float getraises getter home import in inout int16 int32 int64 int8 interface local long
	manages map mirrorport module multiple native object octet oneway out port porttype primarykey private
	provides public publishes raises readonly sequence setraises setter short string struct supports switch
	true truncatable typedef typeid typename typeprefix uint16 uint32 uint64 uint8 union unsigned uses valuebase
	valuetype void wchar wstring`)

// identifier is how Format spells a name.
type identifier struct {
	scope      string
	modules    []string
	local      string
	annotation string // gives the real name when local stands in for it
}

// namespace holds the scoped names in use, in lower case: IDL's names clash regardless of case.
type namespace map[string]bool

func (n namespace) claim(name string) bool {
	name = strings.ToLower(name)
	free := !n[name]
	n[name] = true
	return free
}

func (n namespace) plain(scope, name string) identifier {
	if identifierPattern.MatchString(name) && n.claim(scope+name) {
		return identifier{local: escape(name)}
	}
	return n.standIn(scope, name)
}

func (n namespace) scoped(name string) identifier {
	parts := strings.Split(name, "::")
	unspellable := len(name) > maxScopedName || len(parts) > types.MaxDepth ||
		slices.ContainsFunc(parts, func(part string) bool { return !identifierPattern.MatchString(part) })
	if unspellable || !n.claim(name) {
		return n.standIn("", name)
	}
	for i, part := range parts {
		parts[i] = escape(part)
	}
	last := len(parts) - 1
	return identifier{scope: enclosing(name), modules: parts[:last:last], local: parts[last]}
}

func (n namespace) standIn(scope, name string) identifier {
	for i := len(n); ; i++ {
		if local := fmt.Sprintf("sqlbus_%d", i); n.claim(scope + local) {
			return identifier{local: local, annotation: fmt.Sprintf("@%s(%+q) ", nameAnnotation, name)}
		}
	}
}

func escape(name string) string {
	if slices.Contains(keywords, strings.ToLower(name)) {
		return "_" + name
	}
	return name
}
