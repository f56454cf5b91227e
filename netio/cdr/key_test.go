package cdr

import (
	"bytes"
	"crypto/md5" //nolint:gosec // RTPS defines the key hash by it
	"reflect"
	"testing"
)

// checkKey has the expected forms written out from the RTPS and XTypes rules.
func checkKey[T any](t *testing.T, value, keyOnly T, serialised, bigEndian string, digested bool) {
	t.Helper()
	codec := MustCodec[T]()
	keys := must(codec.NewKeys())
	var want [16]byte
	if copy(want[:], unhex(bigEndian)); digested {
		want = md5.Sum(unhex(bigEndian)) //nolint:gosec // as above
	}
	check := func(hash [16]byte, key []byte, err error) {
		t.Helper()
		if err != nil || hash != want || !bytes.Equal(key, unhex(serialised)) {
			t.Errorf("%T: got hash %x and key %x, %v", value, hash, key, err)
		}
	}
	check(keys.Of(&value))
	check(keys.OfSample(must(codec.Append(nil, &value))))
	check(keys.OfKey(append([]byte{0, codec.encoding, 0, 0}, unhex(bigEndian)...)))
	if !digested {
		check(keys.OfHash(want))
	} else if _, _, err := keys.OfHash(want); err == nil {
		t.Errorf("%T: a digest was taken for a key", value)
	}
	if err := keys.Decode(unhex(serialised), &value); err != nil || !reflect.DeepEqual(value, keyOnly) {
		t.Errorf("decoded %+v, %v", value, err)
	}
}

func TestKeysHaveTheFormsOfRTPS(t *testing.T) {
	type numbers struct {
		Text string
		A    int16 `sqlbus:"key"`
		Rest []float64
		B    int64 `sqlbus:"key"`
	}
	checkKey(t, numbers{"x", 1, []float64{1}, 2}, numbers{A: 1, B: 2},
		"00010000 01000000 00000000 02000000 00000000", "00010000 00000000 00000000 00000002", false)

	type optional struct {
		A    int16 `sqlbus:"key"`
		B    int64 `sqlbus:"key"`
		Note *bool
	}
	checkKey(t, optional{1, 2, new(true)}, optional{A: 1, B: 2}, "00070000 01000000 02000000 00000000", "00010000 00000000 00000002", false)

	type named struct {
		Name  string `sqlbus:"key"`
		Value int32
	}
	checkKey(t, named{"ab", 7}, named{Name: "ab"}, "00010001 03000000 61620000", "00000003 616200", true)

	type part struct {
		Skipped int32
		Grid    [2][2]int32 `sqlbus:"key"`
	}
	type nested struct {
		Part  part                 `sqlbus:"key"`
		Whole struct{ X, Y uint8 } `sqlbus:"key"`
	}
	grid, whole := [2][2]int32{{1, 2}, {3, 4}}, struct{ X, Y uint8 }{5, 6}
	checkKey(t, nested{part{9, grid}, whole}, nested{part{0, grid}, whole},
		"00010002 01000000 02000000 03000000 04000000 05060000", "00000001 00000002 00000003 00000004 0506", true)

	type keyless struct{ Value int32 }
	checkKey(t, keyless{1}, keyless{}, "00010000", "", false)
}

func TestKeysOfOtherStacksAreUnderstood(t *testing.T) {
	type named struct {
		Name string `sqlbus:"key"`
	}
	keys := must(MustCodec[named]().NewKeys())
	want, _, _ := keys.Of(&named{"ab"})
	for _, serialised := range []string{"00090001 03000000 61620000", "00090001 07000000 03000000 61620000"} {
		if hash, _, err := keys.OfKey(unhex(serialised)); err != nil || hash != want {
			t.Errorf("the appendable key %s gave %x, %v", serialised, hash, err)
		}
	}
	if hash, _, err := keys.OfHash([16]byte{0, 0, 0, 3, 'a', 'b'}); err != nil || hash != want {
		t.Errorf("the hash of a bounded string gave %x, %v", hash, err)
	}
	if _, _, err := keys.OfKey(unhex("00010000 09000000 6162")); err == nil {
		t.Error("a key that is cut short was taken")
	}
}
