package interop

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The types of testdata, as a user of the API would write them.
type (
	keyed[K any] struct {
		ID    K `sqlbus:"key"`
		Count int32
		Data  []byte
	}
	numbered keyed[int32]
	named    keyed[string]
	keyless  struct {
		ID, Count int32
		Data      []byte
	}
	pair struct {
		Small uint8
		Large float64
	}
	varied struct {
		Head   numbered `sqlbus:"key"`
		Flag   bool
		I64    int64
		U16    uint16
		F32    float32
		Text   string
		Colour int32
		Pair   pair
		Triple [3]int16
		Words  []string
		Pairs  []pair
	}
	sparse struct {
		Head    numbered `sqlbus:"key"`
		Present *float64
		Absent  *int32
		Words   []string
	}
)

// ourType converts a type from and to the protocol's values.
type ourType[T any] struct {
	name string
	from func(sample) T
	to   func(T) sample
}

const namePrefix = "a key too long to be its own hash "

var ourTypes = map[string]interface {
	run(role, topic string, given arguments) error
}{
	"Numbered": ourType[numbered]{"interop::Numbered", sample.numbered, numbered.sample},
	"Keyless": ourType[keyless]{"interop::Keyless",
		func(s sample) keyless { return keyless(s.numbered()) },
		func(v keyless) sample { return numbered(v).sample() }},
	"Named": ourType[named]{"interop::Named",
		func(s sample) named {
			return named{fmt.Sprint(namePrefix, s.id), int32(s.count), pattern(s.count, s.size)}
		},
		func(v named) sample {
			id, _ := strconv.Atoi(strings.TrimPrefix(v.ID, namePrefix)) // a wrong key shows as 0
			return sample{id, int(v.Count), len(v.Data)}
		}},
	"Varied": ourType[varied]{"interop::Varied",
		func(s sample) varied {
			return varied{s.numbered(), true, math.MinInt64, 65535, 0.1, "grüße", 2, pair{255, -1.5}, [3]int16{1, -2, 3}, []string{"one", ""}, []pair{{1, 2.5}, {3, 4.5}}}
		},
		func(v varied) sample { return v.Head.sample() }},
	"Sparse": ourType[sparse]{"cyclone::Sparse",
		func(s sample) sparse { return sparse{s.numbered(), new(2.5), nil, []string{"one", ""}} },
		func(v sparse) sample { return v.Head.sample() }},
}

func (s sample) numbered() numbered {
	return numbered{int32(s.id), int32(s.count), pattern(s.count, s.size)}
}
func (v numbered) sample() sample { return sample{int(v.ID), int(v.Count), len(v.Data)} }

// pattern is the data of a sample.
func pattern(count, size int) (data []byte) {
	for i := range size {
		data = append(data, byte((i+count)%251))
	}
	return data
}
