package interop

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

// asPeer is the variable that makes the test binary our own peer.
const asPeer = "SQLBUS_INTEROP_PEER"

func TestMain(m *testing.M) {
	if os.Getenv(asPeer) != "" {
		if err := runOurPeer(os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	// The tests mostly wait for leases and heartbeats, so many more can run at once than there are CPUs.
	if err := flag.Set("test.parallel", "24"); err != nil {
		panic(err)
	}
	rigtest.Main(m)
}

// stack is an implementation of DDS.
type stack struct {
	name  string
	needs []string // programs, and files by their absolute paths
}

var (
	ours    = &stack{name: "ours"}
	cyclone = &stack{"cyclone", []string{"idlc", "gcc", "g++", "/usr/include/dds/dds.h"}}
	fastDDS = &stack{"fastdds", []string{"fastddsgen", "g++", "/usr/include/fastdds/dds", "/usr/include/fastcdr"}}
	foreign = []*stack{cyclone, fastDDS}
)

// builds starts the builds of both foreign peers at once, and has for each a function that waits for its path.
var builds = sync.OnceValue(func() map[*stack]func() (string, error) {
	all := map[*stack]func() (string, error){ours: os.Executable}
	for _, s := range foreign {
		all[s] = sync.OnceValues(s.build)
		go all[s]() //nolint:errcheck // each test that needs the peer gets the error
	}
	return all
})

// program returns the path of the stack's peer.
func (s *stack) program(t testing.TB) string {
	t.Helper()
	for _, need := range s.needs {
		if filepath.IsAbs(need) {
			_, err := os.Stat(need)
			nettest.Need(t, need, err)
		} else {
			rigtest.NeedProgram(t, need)
		}
	}
	path, err := builds()[s]()
	if err != nil {
		t.Fatalf("build the peer of %s: %v", s.name, err)
	}
	return path
}

// build compiles the peer, unless the cache has one from the same sources.
func (s *stack) build() (string, error) {
	sources, err := filepath.Glob("testdata/*")
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	for _, source := range sources {
		content, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(digest, "%s %d %s", source, len(content), content)
	}
	path, err := filepath.Abs(fmt.Sprintf("../../.cache/interop/%s-%.8x", s.name, digest.Sum(nil)))
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	if output, err := exec.Command("testdata/build", s.name, path).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
}
