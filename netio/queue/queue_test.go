package queue

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func TestBehavesLikeASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q Queue[int]
		var model [][]byte
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				size := rapid.SampledFrom([]int{0, 4, 900, blockBytes, blockBytes + 1, 3 * blockBytes}).Draw(t, "size")
				for range min(rapid.IntRange(1, 700).Draw(t, "count"), 1+blockBytes/(size+1)) {
					model = append(model, bytes.Repeat([]byte{byte(len(model))}, size))
					q.Push(len(model)-1, model[len(model)-1])
				}
			},
			"drop": func(t *rapid.T) { q.DropBefore(rapid.Int64Range(0, q.End()+1).Draw(t, "before")) },
			"": func(t *rapid.T) {
				held := 0
				for n := q.First(); n < q.End(); n++ {
					if item := q.At(n); item.Meta != int(n) || !bytes.Equal(item.Payload, model[n]) {
						t.Fatalf("item %d has changed", n)
					}
					held += q.cost(model[n])
				}
				if q.End() != int64(len(model)) || q.Bytes() != held {
					t.Fatalf("end %d and %d bytes, want %d and %d", q.End(), q.Bytes(), len(model), held)
				}
			},
		})
	})
}
