package rtps

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// partitions prints as a list of names.
type partitions []string

func (p partitions) String() string {
	if len(p) == 0 {
		return "the default one"
	}
	return strings.Trim(fmt.Sprintf("%q", []string(p)), "[]")
}

func orDefault(names []string) []string {
	if len(names) == 0 {
		return []string{""}
	}
	return names
}

func sharePartition(a, b []string) bool {
	for _, x := range orDefault(a) {
		if slices.ContainsFunc(orDefault(b), func(y string) bool { return x == y || covers(x, y) || covers(y, x) }) {
			return true
		}
	}
	return false
}

// covers matches a partition name against a pattern. DDS never matches two patterns with each other, and
// gives "/" no meaning.
func covers(pattern, name string) bool {
	const wildcards = "*?["
	if !strings.ContainsAny(pattern, wildcards) || strings.ContainsAny(name, wildcards) {
		return false
	}
	flat := strings.NewReplacer("/", "\x00")
	matched, err := path.Match(flat.Replace(pattern), flat.Replace(name))
	return matched && err == nil
}

// Names come from the network, and nested brackets cost a pass each.
const longestPattern = 256

var (
	anyText      = strings.NewReplacer("*", "x", "?", "x")
	characterSet = regexp.MustCompile(`\[([^]!^[])[^]]*\]`)
)

// withExamples adds to each pattern a name that it covers, since a reader cannot match a pattern by repeating
// it. Only some stacks take brackets for a set of characters.
func withExamples(names []string) []string {
	all := slices.Clone(names)
	for _, name := range names {
		example := anyText.Replace(name)
		all = append(all, example)
		for ; len(example) < longestPattern && characterSet.MatchString(example); all = append(all, example) {
			example = characterSet.ReplaceAllString(example, "$1")
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
