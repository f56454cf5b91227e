package ros

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

//go:embed standard.txt
var standardTable string

// Standard returns the definition of a standard message by its canonical name, or nil.
func Standard(name string) *Definition { return standard()[name] }

// StandardNames lists the standard messages.
func StandardNames() []string { return slices.Sorted(maps.Keys(standard())) }

var standard = sync.OnceValue(func() map[string]*Definition {
	all, pkg := map[string]*Definition{}, ""
	for _, row := range splitLines("standard.txt", standardTable) {
		name, groups, isMessage := strings.Cut(row.text, ":")
		if !isMessage {
			pkg = name
			continue
		}
		var fields []line
		for group := range strings.SplitSeq(groups, ",") {
			words := strings.Fields(group)
			for i := 1; i < len(words); i++ {
				fields = append(fields, line{row.place, words[0] + " " + words[i]})
			}
		}
		name, grew := strings.CutSuffix(name, "+")
		d, err := define("", pkg+"/"+name, fields)
		if err != nil {
			panic(err)
		}
		if grew {
			d.typ.Extensibility, d.varies = types.Appendable, true
		}
		all[d.Name] = d
	}
	return all
})
