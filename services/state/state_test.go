package state_test

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/state"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func deepDir(t *testing.T) state.Dir {
	t.Helper()
	dir, err := state.Open(filepath.Join(t.TempDir(), strings.Repeat("a long name/", 40)))
	must(t, err)
	return dir
}

func TestWideFolderKeepsItsModeButSecretsArePrivate(t *testing.T) {
	path := t.TempDir()
	must(t, os.Mkdir(filepath.Join(path, "run"), 0o755))
	must(t, os.Chmod(path, 0o777))
	dir, err := state.Open(path)
	must(t, err)
	_, err = dir.Secret("key", func() []byte { return []byte("k") })
	must(t, err)
	for name, want := range map[string]fs.FileMode{".": 0o777, "run": 0o700, "secrets": 0o700, "secrets/key": 0o600} {
		info, err := os.Stat(dir.Path(name))
		must(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", name, got, want)
		}
	}
}

func TestRacersGetOneSecret(t *testing.T) {
	dir := deepDir(t)
	var racers sync.WaitGroup
	var secrets [8][]byte
	for i := range secrets {
		racers.Go(func() { secrets[i], _ = dir.Secret("key", func() []byte { return []byte(rand.Text()) }) })
	}
	racers.Wait()
	for _, secret := range secrets {
		if len(secret) == 0 || string(secret) != string(secrets[0]) {
			t.Fatalf("got %q", secrets)
		}
	}
}

func TestSocketInDeepFolder(t *testing.T) {
	for _, network := range []string{"unix", "unixpacket"} {
		dir := deepDir(t)
		if _, err := dir.Dial(t.Context(), network, "s"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), string(dir)) {
			t.Fatalf("dialling nobody: %v", err)
		}
		stale, err := dir.Listen(network, "s")
		must(t, err)
		must(t, stale.Close())
		live, err := dir.Listen(network, "s")
		must(t, err)
		if _, err := dir.Listen(network, "s"); !errors.Is(err, syscall.EADDRINUSE) {
			t.Fatalf("listening over a live socket: %v", err)
		}
		conn, err := dir.Dial(t.Context(), network, "s")
		must(t, err)
		must(t, errors.Join(conn.Close(), live.Close()))
	}
}

func TestClaimIsExclusiveAndDescribesOnlyItsHolder(t *testing.T) {
	dir := deepDir(t)
	expect := func(wantRunning bool, want string) {
		t.Helper()
		var got string
		running, err := dir.Holder("up", &got)
		if err != nil || running != wantRunning || got != want {
			t.Fatalf("got %v, %q, %v; want %v, %q", running, got, err, wantRunning, want)
		}
	}
	for _, description := range []string{"the first holder", "second"} {
		expect(false, "")
		claim, err := dir.Claim("up")
		must(t, err)
		expect(true, "")
		must(t, claim.Publish(description))
		expect(true, description)
		if _, err := dir.Claim("up"); !errors.Is(err, state.ErrClaimed) {
			t.Fatalf("second claim: %v", err)
		}
		must(t, claim.Close())
	}
}

// A team's folder often has the setgid bit, which new subfolders inherit.
func TestSetgidFolderIsNotTakenForThePackages(t *testing.T) {
	path := t.TempDir()
	must(t, os.Chmod(path, fs.ModeSetgid|0o770))
	dir, err := state.Open(path)
	must(t, err)
	info, err := os.Stat(dir.Path("run"))
	if must(t, err); dir.Shared() || info.Mode().Perm() != 0o700 {
		t.Errorf("run has mode %v", info.Mode())
	}
}
