package boot

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEnvLastsAndARefusedChangeLeavesIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "grubenv")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		want := Env{
			Slot: rapid.SampledFrom([]Slot{SlotA, SlotB}).Draw(t, "slot"), Trial: rapid.SampledFrom([]Slot{"", SlotB}).Draw(t, "trial"),
			Kernel: rapid.SampledFrom(Kernels).Draw(t, "kernel"), Once: rapid.SampledFrom([]string{"", "full"}).Draw(t, "once"),
			Isolated: rapid.StringMatching(`[0-9,-]{0,300}`).Draw(t, "isolated"), MachineID: rapid.StringMatching(`([0-9a-f]{32})?`).Draw(t, "id"),
		}
		if err := changeEnv(path, func(e *Env) { *e = want }); err != nil {
			t.Fatal(err)
		}
		if changeEnv(path, func(e *Env) { e.Isolated = strings.Repeat("1,", 256) }) == nil {
			t.Fatal("a change that spans two sectors was made")
		}
		block, err := os.ReadFile(path)
		if got := decodeEnv(block); err != nil || got != want || len(block) != envSize {
			t.Fatalf("got %+v in %d bytes, %v", got, len(block), err)
		}
	})
}
