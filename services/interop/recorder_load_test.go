package interop

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

func (s site) largeSample() {
	const size = 4 << 20
	s.matchedWriter("large", "").write(sample{1, 1, size})
	s.awaitAnswer("SELECT length(data), sha2(data, 256) FROM large", fmt.Sprintf("%d,%x", size, sha256.Sum256(pattern(1, size))))
}

// A Fast DDS writer that keeps all waits once 400 samples of a key are unacknowledged, and asks only with its
// periodic heartbeat. At the default period of 3 s, a recorder that merely answers holds it to 133 Hz.
func (s site) writerThatSeldomAsks() {
	s.matchedWriter("seldom", "heartbeat=600000").do("stream 1 1000 1000")
	s.awaitAnswer("SELECT count(*), count(DISTINCT count) FROM seldom", "1000,1000")
}

// Each writer is a program of its own, and writes from the moment that it exists.
func (s site) twentyWriters() {
	const programs, samples = 20, 2000
	var writers []*peer
	for id := range programs {
		writer := s.writer("rush", fmt.Sprint("room=", samples)) // so that no wait for acknowledgments lowers the rate
		writer.send(fmt.Sprintf("stream %d %d 1000", id, samples-1))
		writers = append(writers, writer)
	}
	for id, writer := range writers {
		// On a slow machine all the others may have gone to nobody, and this one shows the gap.
		writer.await("matched 1")
		writer.write(sample{id, samples, 0})
	}
	s.awaitAnswer(fmt.Sprint("SELECT count(*) FROM rush WHERE count = ", samples), fmt.Sprint(programs))
	s.expect(`SELECT kept + coalesce(missed, 0), oldest - coalesce(missed, 0), repeats
		FROM (SELECT _writer AS writer, count(*) AS kept, min(count) AS oldest, count(*) - count(DISTINCT count) AS repeats FROM rush GROUP BY _writer) r
		LEFT JOIN (SELECT writer, sum(count) AS missed FROM sqlbus_gaps WHERE cause = 'before_match' GROUP BY writer) g USING (writer)`,
		times(programs, fmt.Sprint(samples, ",1,0")))
	s.Logf("of %d samples, before_match in all and for the worst writer: %s", programs*samples,
		s.answer("SELECT coalesce(sum(count), 0), coalesce(max(count), 0) FROM sqlbus_gaps WHERE topic = 'rush'"))
}

func (s site) manyTopics() {
	const topics = 500
	writer := s.writer("many", fmt.Sprint("topics=", topics))
	writer.until("a match on every topic", func() bool { return len(writer.lines("matched 1")) == topics })
	writer.write(series(1, 1, 3)...)
	// In steps, since a slow disk needs longer for so many tables than one wait allows.
	for n := 50; n <= topics; n += 50 {
		s.awaitAnswer(fmt.Sprint("SELECT count(*) >= ", n, " FROM sqlbus_topics WHERE topic LIKE 'many%' AND NOT raw"), "1")
	}
	var each []string
	for i := range topics {
		each = append(each, fmt.Sprint("SELECT count(*) AS n, sum(count) AS total FROM many", i))
	}
	s.awaitAnswer("SELECT n, total, count(*) FROM ("+strings.Join(each, " UNION ALL ")+") t GROUP BY n, total", fmt.Sprint("3,6,", topics))
}
