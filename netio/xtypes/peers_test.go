package xtypes

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

const patience = 30 * time.Second

type result struct {
	typ *types.Type
	err error
}

// learner is a participant that looks up the type of every writer. It never calls Tend of itself, so a request or
// a reply that went astray fails the test.
type learner struct {
	t       *testing.T
	bus     *bus.Bus
	client  *Client
	writers map[string]*rtps.Remote // by topic
	results map[string]result       // by id
	replies [][]byte
}

func newLearner(t *testing.T, host *nettest.Host) *learner {
	l := &learner{t: t, writers: map[string]*rtps.Remote{}, results: map[string]result{}}
	dir := t.TempDir()
	config := &configs.Config{Dir: dir, KeyFile: filepath.Join(dir, "none"), Bus: configs.Bus{Interface: host.Interface, Multicast: true}}
	must(t, host.Do(func() (err error) {
		l.bus, err = bus.Join(t.Context(), config, bus.Options{Setup: l.setup})
		return err
	}))
	t.Cleanup(func() { must(t, l.bus.Close()) })
	return l
}

func (l *learner) setup(p *rtps.Participant) {
	l.client = NewClient(p, func(id string, t *types.Type, err error) { l.results[id] = result{t, err} })
	p.OnTypeReply = func(from *rtps.Peer, payload []byte) {
		l.replies = append(l.replies, bytes.Clone(payload))
		l.client.onReply(from, payload)
	}
	p.OnRemote = func(remote *rtps.Remote, present bool) {
		if remote.Writer && present {
			l.writers[remote.Topic] = remote
			l.client.Ask(remote)
		}
	}
}

func (l *learner) await(what string, ready func() bool) {
	l.t.Helper()
	if err := l.bus.Await(l.t.Context(), patience, ready); err != nil {
		l.t.Fatalf("waiting for %s: %v", what, err)
	}
}

func (l *learner) learn(topic string) *types.Type {
	l.t.Helper()
	var r result
	l.await("the type of "+topic, func() (found bool) {
		if writer := l.writers[topic]; writer != nil {
			r, found = l.results[TypeID(writer.Endpoint)]
		}
		return found
	})
	must(l.t, r.err)
	return r.typ
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return data
}

func needPrograms(t *testing.T, names ...string) {
	for _, name := range names {
		_, err := exec.LookPath(name)
		nettest.Need(t, name, err)
	}
}

// compilePublisher returns the path of testdata/publisher.c, built with the types of some IDL.
func compilePublisher(t *testing.T, text string) string {
	needPrograms(t, "idlc", "gcc")
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "types.idl"), []byte(text), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "publisher.c"), readFile(t, "publisher.c"), 0o600))
	for _, args := range [][]string{{"idlc", "types.idl"}, {"gcc", "-rdynamic", "-o", "publisher", "publisher.c", "types.c", "-lddsc"}} {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args[0], err, output)
		}
	}
	return filepath.Join(dir, "publisher")
}

// start returns once the program has printed a line. It is killed when the test ends.
func start(t *testing.T, host *nettest.Host, program string, args ...string) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = t.Output()
	_, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, host.Start(cmd))
	t.Cleanup(func() { _ = cmd.Wait() })
	_, err = bufio.NewReader(output).ReadString('\n')
	must(t, err)
}
