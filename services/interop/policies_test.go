package interop

import (
	"slices"
	"syscall"
	"testing"
	"time"
)

// Each weak offer and each strict demand also gets a partner that suits it, which shows that discovery is over.
func TestIncompatiblePoliciesDoNotMatch(t *testing.T) {
	type policies struct{ name, weak, strict string }
	eachCase(t, map[string]policies{
		"reliability":     {"reliability", "best-effort", ""},
		"durability":      {"durability", "", "transient-local"},
		"deadline":        {"deadline", "deadline=60001", "deadline=60000"},
		"liveliness_kind": {"liveliness", "liveliness=participant lease=60000", "liveliness=topic lease=60000"},
		"lease":           {"liveliness", "lease=60001", "lease=60000"},
		"ownership":       {"ownership", "", "exclusive"},
	}, func(d direction, c policies) {
		weak, demanding := d.writer(c.weak), d.reader(c.strict)
		// Our API has no call for this; `sqlbus topics` tells it.
		if d.from != ours {
			weak.await("incompatible " + c.name)
		}
		if d.to != ours {
			demanding.await("incompatible " + c.name)
		}
		weak.reach(d.reader(c.weak), sample{id: 1})
		d.writer(c.strict).reach(demanding, sample{id: probe})
		demanding.expect()
		demanding.never("matched 2")
		weak.never("matched 2")
	})
}

// RTPS counts in 2⁻³² s, so equal durations match only if both sides round them alike.
func TestEqualDurationsMatch(t *testing.T) {
	eachCase(t, map[string]string{"0.1s": "deadline=60100 lease=60100", "0.333s": "deadline=60333 lease=60333"}, func(d direction, options string) {
		writer, reader := d.connect(options, options)
		writer.write(sample{id: 1})
		reader.expect(sample{id: 1})
	})
}

func TestDeadlineKept(t *testing.T) {
	eachDirection(t, func(d direction) {
		writer, reader := d.connect("deadline=1000", "deadline=3000")
		writer.keepUp(sample{id: 1}.command(), 4*time.Second)
		reader.await(sample{id: 1}.line())
		reader.never("deadline missed")
	})
}

func TestDeadlineMissed(t *testing.T) {
	eachDirection(t, func(d direction) {
		writer, reader := d.connect("deadline=200", "deadline=200")
		writer.write(sample{id: 1})
		reader.await("deadline missed")
	})
}

// keepUp repeats a command for a time.
func (p *peer) keepUp(command string, span time.Duration) {
	p.rig.T.Helper()
	start := time.Now()
	p.repeat(command, "the end of the time", func() bool { return time.Since(start) > span })
}

// The lease is long enough for a loaded machine, and no sample is written while it is being renewed.
func TestLivelinessIsKeptLostAndRegained(t *testing.T) {
	const lease, watched = " lease=3000", 5 * time.Second
	kinds := map[string]string{"automatic": "automatic", "by_participant": "participant", "by_topic": "topic"}
	eachCase(t, kinds, func(d direction, kind string) {
		writer, reader := d.connect("liveliness="+kind+lease, "liveliness="+kind+lease)
		writer.write(sample{id: 1})
		reader.await(sample{id: 1}.line())
		reader.awaitLast("alive 1")
		before, lapses := len(reader.lines("alive")), len(reader.lines("lapsed"))
		if kind == "automatic" {
			time.Sleep(watched)
		} else {
			writer.keepUp("assert", watched)
		}
		if changes := reader.lines("alive")[before:]; len(changes) > 0 {
			d.Errorf("while the writer was alive, the reader printed %q", changes)
		}

		if kind == "automatic" {
			writer.Signal(syscall.SIGSTOP)
			defer writer.Signal(syscall.SIGCONT)
		}
		reader.until("the end of the lease", func() bool { return len(reader.lines("lapsed")) > lapses })
		reader.awaitLast("alive 0")

		before = len(reader.lines("alive"))
		writer.Signal(syscall.SIGCONT)
		// A Cyclone reader takes a lost writer back only for a sample, not for an assertion.
		writer.repeat(sample{id: 1}.command(), "the writer's return", func() bool { return slices.Contains(reader.lines("alive")[before:], "alive 1") })
	})
}

const (
	shortLife = " lifespan=1000"
	pastLife  = 1500 * time.Millisecond
)

func TestLifespanEndsInTheWritersHistory(t *testing.T) {
	eachDirection(t, func(d direction) {
		brief, lasting := d.writer("transient-local depth=1"+shortLife), d.writer("transient-local depth=1 lifespan=600000")
		brief.write(sample{id: 1})
		lasting.write(sample{id: 2})
		time.Sleep(pastLife)
		reader := d.reader("transient-local")
		brief.reach(reader, sample{id: probe})
		reader.expect(sample{id: 2})
	})
}

func TestLifespanEndsInTheReadersQueue(t *testing.T) {
	eachDirection(t, func(d direction) {
		options := "hold"
		if d.to == fastDDS {
			options += shortLife // it goes by a lifespan of its own, and not by the writer's
		}
		writer, reader := d.connect(shortLife, options)
		writer.write(sample{id: 1})
		time.Sleep(pastLife)
		fresh := sample{id: probe}
		writer.repeat(fresh.command(), "a fresh sample", func() bool {
			reader.do("take")
			return reader.said(fresh.line())
		})
		reader.expect()
	})
}

func TestExclusiveOwnershipIsHandedOver(t *testing.T) {
	eachCase(t, map[string]func(owner *peer){
		"unregistered": func(owner *peer) { owner.do("unregister 1") },
		"left":         (*peer).leave,
	}, func(d direction, giveUp func(*peer)) {
		weak, reader := d.connect("exclusive strength=1", "exclusive")
		weak.write(sample{1, 1, 0})
		reader.await(sample{1, 1, 0}.line())

		strong := d.writer("exclusive strength=10")
		strong.await("matched 1")
		reader.await("matched 2")
		strong.write(sample{1, 2, 0})
		reader.await(sample{1, 2, 0}.line())
		weak.write(sample{1, 3, 0}, sample{2, 1, 0})
		reader.expect(sample{1, 1, 0}, sample{1, 2, 0}, sample{2, 1, 0})

		giveUp(strong)
		weak.reach(reader, sample{1, 4, 0})
	})
}

func TestEndOfAnInstance(t *testing.T) {
	type ending struct{ options, command, line string }
	eachCase(t, map[string]ending{
		"dispose_number_key":    {"type=Numbered", "dispose 2", "disposed 2"},
		"dispose_string_key":    {"type=Named", "dispose 2", "disposed 2"},
		"unregister_number_key": {"type=Numbered", "unregister 2", "unregistered 2"},
		"unregister_string_key": {"type=Named", "unregister 2", "unregistered 2"},
	}, func(d direction, c ending) {
		writer, reader := d.connect(c.options, c.options)
		writer.write(sample{1, 1, 0}, sample{2, 1, 0})
		reader.await(sample{2, 1, 0}.line())
		writer.do(c.command)
		reader.await(c.line)
		writer.write(sample{2, 2, 0})
		reader.expect(sample{1, 1, 0}, sample{2, 1, 0}, sample{2, 2, 0})
		if ends := slices.Concat(reader.lines("disposed"), reader.lines("unregistered")); !slices.Equal(ends, []string{c.line}) {
			d.Errorf("the reader printed %q", ends)
		}
	})
}

func TestTimeBasedFilter(t *testing.T) {
	eachDirection(t, func(d direction) {
		writer, reader := d.connect("", "spacing=600000")
		samples := append(series(1, 1, 5), sample{2, 1, 0})
		writer.write(samples...)
		if d.to == ours {
			reader.expect(sample{1, 1, 0}, sample{2, 1, 0})
		} else {
			reader.expect(samples...) // both stacks accept the policy and filter nothing, also for their own writers
		}
	})
}
