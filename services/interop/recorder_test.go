package interop

import (
	"fmt"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

// TestRecorder is not parallel, so that its load is over before the tests of leases start.
func TestRecorder(t *testing.T) {
	for _, stack := range foreign {
		t.Run(stack.name, func(t *testing.T) {
			t.Parallel()
			recorder, sensors := rigtest.Pair(t)
			s := site{T: t, stack: stack, recorder: recorder, sensors: sensors}
			early := s.writer("early", "transient-local depth=2")
			early.write(append(series(1, 1, 3), sample{2, 1, 0})...)
			recorder.Up("")
			s.bus = recorder.Connect()

			// Fast DDS tells no types, so its files are added here, and the later tests rely on them.
			if s.run("rich_type", site.richType); t.Failed() && stack == fastDDS {
				return
			}
			tests := map[string]func(site){
				"latched_writer_that_was_there_first": func(s site) {
					s.awaitAnswer("SELECT id, count FROM early ORDER BY _seq", "1,2\n1,3\n2,1")
				},
				"ros_imu":         site.rosImu,
				"policies":        site.policies,
				"mixed_writers":   site.mixedWriters,
				"ended_instances": site.endedInstances,
				"sample_of_4_MiB": site.largeSample,
			}
			if stack == cyclone {
				tests["mutable_type"], tests["ddsperf"] = site.mutableType, site.ddsperf
			} else {
				tests["writer_that_seldom_asks"] = site.writerThatSeldomAsks
			}
			s.together(tests)
			s.run("20_writers", site.twentyWriters)
			s.run("500_topics", site.manyTopics)
			s.expect("SELECT topic, cause, count FROM sqlbus_gaps WHERE cause <> 'before_match'", "")
		})
	}
}

// Each writer has a topic of its own, so that a match shows that the recorder's reader for it suits it.
func (s site) policies() {
	tests := map[string]func(site){}
	for name, options := range map[string]string{
		"no_key":                    "type=Keyless",
		"string_key":                "type=Named",
		"deadline":                  "deadline=100",
		"liveliness_automatic":      "lease=1000",
		"liveliness_by_participant": "liveliness=participant lease=100",
		"liveliness_by_topic":       "liveliness=topic lease=100",
		"exclusive":                 "exclusive strength=5",
		"lifespan":                  "lifespan=600000",
		"latency_budget":            "latency-budget=50",
		"destination_order":         "by-source-time",
		"presentation":              "presentation",
		"transient_local":           "transient-local",
		"named_partitions":          "partition=a partition=b",
		"wildcard_partition":        "partition=cell?/*",
		"any_partition":             "partition=*",
	} {
		if name == "destination_order" && s.stack == fastDDS {
			continue // it refuses to make such a writer
		}
		tests[name] = func(s site) {
			writer := s.matchedWriter("with_"+name, options)
			writer.write(series(1, 1, 20)...)
			s.awaitAnswer("SELECT count(*), count(DISTINCT count), sum(count) FROM with_"+name, "20,20,210")
		}
	}
	s.together(tests)
}

// Some of these writers suit several of the recorder's readers, and the weaker exclusive one owns no key.
func (s site) mixedWriters() {
	var writers []*peer
	for _, options := range []string{
		"best-effort", "", "transient-local", "best-effort transient-local", "deadline=100", "partition=a", "partition=*",
		"exclusive strength=1", "exclusive strength=2",
	} {
		writers = append(writers, s.writer("mixed", options))
	}
	// A match does not say which reader it is with, so only a row shows that a volatile writer is being recorded.
	s.recorder.Eventually("a row from each writer", func() bool {
		for _, writer := range writers {
			writer.write(sample{id: probe})
		}
		return s.answer("SELECT count(DISTINCT _writer) FROM mixed") == fmt.Sprint(len(writers))
	})
	for _, writer := range writers {
		writer.write(series(1, 1, 10)...)
	}
	s.awaitAnswer("SELECT count(*), count(DISTINCT count), sum(count) FROM mixed WHERE id = 1 GROUP BY _writer",
		times(len(writers), "10,10,55"))
}

// The end of an instance takes a sequence number, and must be neither a row nor a gap.
func (s site) endedInstances() {
	writer := s.matchedWriter("ended", "autodispose")
	writer.do("write 1 1", "dispose 1", "write 2 2", "unregister 2", "write 1 3")
	s.awaitAnswer("SELECT id, count FROM ended ORDER BY _seq", "1,1\n2,2\n1,3")
	s.expect("SELECT cause, count FROM sqlbus_gaps WHERE topic = 'ended'", "")
}
