package queue

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestNewestBehavesLikeASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q Newest[int, int]
		var model [][2]int // key and number
		depth, count := rapid.IntRange(1, 3).Draw(t, "depth"), 0
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				key := rapid.IntRange(0, 3).Draw(t, "key")
				others := func(item [2]int) bool { return item[0] != key }
				same := slices.DeleteFunc(slices.Clone(model), others)
				if len(same) == depth {
					model = slices.DeleteFunc(model, func(item [2]int) bool { return item == same[0] })
				}
				count++
				model = append(model, [2]int{key, count})
				if replaced := q.Push(key, depth, count, []byte{byte(count)}); replaced != (len(same) == depth) {
					t.Fatalf("replaced is %v", replaced)
				}
			},
			"pop": func(*rapid.T) {
				if len(model) > 0 {
					q.Pop()
					model = model[1:]
				}
			},
			"": func(t *rapid.T) {
				front := q.Front()
				if q.Len() != len(model) || len(q.byKey) > len(model) || (front == nil) != (q.Bytes() == 0) ||
					len(model) > 0 && (front.Meta != model[0][1] || front.Payload[0] != byte(front.Meta)) {
					t.Fatalf("%d items from %v, want %v", q.Len(), front, model)
				}
			},
		})
	})
}
