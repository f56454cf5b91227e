package interop

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

var control = flag.Bool("control", false, "run each foreign stack against itself, to tell its own limits from our faults")

// peer is a running writer or reader of any stack. testdata/README.md has its protocol.
type peer struct {
	*rigtest.Process
	rig      *rigtest.Rig
	name     string
	commands int
}

// start runs a peer as "pub" or "sub", and does not wait for it.
func (s *stack) start(rig *rigtest.Rig, role, topic string, options ...string) *peer {
	rig.T.Helper()
	if rig.Host == nil {
		rig.T.Fatal("a peer must run in a namespace")
	}
	args := append([]string{role, topic}, options...)
	p := &peer{Process: rig.With(asPeer+"=1").Start(s.program(rig.T), args...), rig: rig, name: fmt.Sprint(s.name, args)}
	rig.T.Cleanup(func() {
		if rig.T.Failed() {
			rig.T.Logf("%s printed: %.1500s", p.name, strings.Join(slices.Compact(p.lines("")), "; "))
		}
	})
	return p
}

// lines returns the whole lines so far that start with the prefix.
func (p *peer) lines(prefix string) (found []string) {
	for line := range strings.Lines(p.Stdout()) {
		if line, whole := strings.CutSuffix(line, "\n"); whole && strings.HasPrefix(line, prefix) {
			found = append(found, line)
		}
	}
	return found
}

func (p *peer) said(line string) bool { return slices.Contains(p.lines(line), line) }

// until waits for a condition that the peer must be running to bring about.
func (p *peer) until(what string, done func() bool) {
	p.rig.T.Helper()
	p.rig.Eventually(p.name+": "+what, func() bool {
		ended, reached := p.Ended(), done()
		if ended && !reached {
			p.rig.T.Fatalf("%s ended (%v) before: %s", p.name, p.Wait(), what)
		}
		return reached
	})
}

func (p *peer) await(line string) {
	p.rig.T.Helper()
	p.until(line, func() bool { return p.said(line) })
}

// awaitLast waits until the line is the newest of those that start with its first word.
func (p *peer) awaitLast(line string) {
	p.rig.T.Helper()
	p.until(line, func() bool {
		lines := p.lines(strings.Fields(line)[0])
		return len(lines) > 0 && lines[len(lines)-1] == line
	})
}

// send gives the peer commands, and does not wait for them.
func (p *peer) send(commands ...string) {
	p.rig.T.Helper()
	for _, command := range commands {
		if _, err := fmt.Fprintln(p.Stdin, command); err != nil {
			p.rig.T.Fatalf("%s: %s: %v", p.name, command, err)
		}
		p.commands++
	}
}

// do returns once the peer has carried out these commands and all earlier ones.
func (p *peer) do(commands ...string) {
	p.rig.T.Helper()
	p.send(commands...)
	p.until(fmt.Sprintf("done with %.80q", commands), func() bool { return len(p.lines("done")) == p.commands })
}

// repeat carries out a command again and again until the condition holds.
func (p *peer) repeat(command, what string, done func() bool) {
	p.rig.T.Helper()
	p.until(what, func() bool {
		p.do(command)
		time.Sleep(50 * time.Millisecond)
		return done()
	})
}

// leave ends the peer in good order.
func (p *peer) leave() {
	p.rig.T.Helper()
	p.rig.Must(p.Stdin.Close())
	p.Output()
}

// never checks that the peer has not printed the line so far.
func (p *peer) never(line string) {
	p.rig.T.Helper()
	if p.said(line) {
		p.rig.T.Errorf("%s printed %q", p.name, line)
	}
}

// direction is a stack that writes and one that reads, on two hosts.
type direction struct {
	*testing.T
	from, to         *stack
	writing, reading *rigtest.Rig
}

// eachDirection runs a test from our API to each foreign stack and back, all in parallel.
func eachDirection(t *testing.T, test func(d direction)) { bothWays(t, foreign, test) }

func bothWays(t *testing.T, stacks []*stack, test func(d direction)) {
	t.Parallel()
	for _, s := range stacks {
		pairs := [][2]*stack{{ours, s}, {s, ours}}
		if *control {
			pairs = [][2]*stack{{s, s}}
		}
		for _, pair := range pairs {
			t.Run(pair[0].name+"_to_"+pair[1].name, func(t *testing.T) {
				t.Parallel()
				writing, reading := rigtest.Pair(t)
				test(direction{t, pair[0], pair[1], writing, reading})
			})
		}
	}
}

// eachCase is eachDirection for each named case.
func eachCase[C any](t *testing.T, cases map[string]C, test func(d direction, c C)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { eachDirection(t, func(d direction) { test(d, c) }) })
	}
}

func (d direction) writer(options string) *peer {
	d.Helper()
	return d.from.start(d.writing, "pub", "topic", strings.Fields(options)...)
}

func (d direction) reader(options string) *peer {
	d.Helper()
	return d.to.start(d.reading, "sub", "topic", strings.Fields(options)...)
}

// connect starts a writer and a reader, and returns once each has matched the other.
func (d direction) connect(writerOptions, readerOptions string) (writer, reader *peer) {
	d.Helper()
	writer, reader = d.writer(writerOptions), d.reader(readerOptions)
	writer.await("matched 1")
	reader.await("matched 1")
	return writer, reader
}

// sample is a value in the protocol's words: its key, its count and the size of its data.
type sample struct{ id, count, size int }

func (s sample) command() string { return fmt.Sprintf("write %d %d %d", s.id, s.count, s.size) }
func (s sample) line() string    { return fmt.Sprintf("sample %d %d %d", s.id, s.count, s.size) }

// series returns the samples of a key that have the counts first to last.
func series(id, first, last int) (samples []sample) {
	for count := first; count <= last; count++ {
		samples = append(samples, sample{id: id, count: count})
	}
	return samples
}

func (p *peer) write(samples ...sample) {
	p.rig.T.Helper()
	for _, s := range samples {
		p.send(s.command())
	}
	p.do()
}

// reach writes a sample until the reader has it, for when some may rightly be dropped.
func (p *peer) reach(reader *peer, s sample) {
	p.rig.T.Helper()
	p.repeat(s.command(), s.line()+" at the reader", func() bool { return reader.said(s.line()) })
}

// probe is the key of samples that only show that a path is open, and that expect passes over.
const probe = 0

// expect waits for the samples, and checks that the reader has had no others, and each key's in this order.
func (p *peer) expect(samples ...sample) {
	p.rig.T.Helper()
	var want []string
	for _, s := range samples {
		p.await(s.line())
		want = append(want, s.line())
	}
	key := func(line string) string { return strings.Fields(line)[1] }
	got := slices.DeleteFunc(p.lines("sample"), func(line string) bool { return key(line) == fmt.Sprint(probe) })
	for _, lines := range [][]string{got, want} {
		slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(key(a), key(b)) })
	}
	if got = append(got, p.lines("corrupt")...); !slices.Equal(got, want) {
		p.rig.T.Errorf("%s\ngot  %.40q\nwant %.40q", p.name, got, want)
	}
}
