package insert

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/catalog"
	"github.com/sqlbusrt/sqlbusrt/services/latest"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

func TestTopicsTypesComeNewestFirstAndRawOnesAreRefused(t *testing.T) {
	folder, err := shard.OpenFolder(state.Dir(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	index := newTypeIndex(folder, &catalog.Catalog{})
	describe := func(s shard.Stream, second int64) uint64 {
		at, path := time.Unix(second, 0), filepath.Join(string(folder), "streams", shard.Name(s.ID())+".json")
		if err := errors.Join(folder.Describe(s), os.Chtimes(path, at, at)); err != nil {
			t.Fatal(err)
		}
		return s.ID()
	}
	refused := func(words string) {
		t.Helper()
		if _, err := index.of("t"); !errors.As(err, new(latest.Refusal)) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v", err)
		}
	}
	refused(`no topic "t"`)
	describe(shard.Stream{Topic: "t", TypeName: "Secret"}, 3)
	refused("stored raw, without fields or a key, because the type Secret is unknown")
	older := describe(shard.Stream{Topic: "t", TypeName: "T", IDL: "struct T { int32 a; };"}, 1)
	newer := describe(shard.Stream{Topic: "t", TypeName: "T", IDL: "struct T { int64 a; };"}, 2)
	if streams, err := index.of("t"); err != nil || len(streams) != 2 || streams[0].ID != newer || streams[1].ID != older {
		t.Errorf("got %v, %v", streams, err)
	}
}
