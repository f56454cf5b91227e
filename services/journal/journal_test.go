package journal

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/record"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

var stream = shard.Stream{Topic: "t", TypeName: "T"}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// fixture is a journal of one topic, with a consumer that reads as insert does.
type fixture struct {
	*journal
	position int64
	damaged  int
}

func newFixture(t *testing.T) *fixture {
	folder := must(shard.OpenFolder(state.Dir(t.TempDir())))
	check(folder.Describe(stream))
	f := &fixture{journal: must(openJournal(folder, 1<<20))}
	t.Cleanup(func() { check(f.close()) })
	return f
}

func (f *fixture) restart() {
	check(f.close())
	f.journal = must(openJournal(f.folder, f.maxSize))
}

func samples(writer byte, first, last int64, size int) (records []byte) {
	for seq := first; seq <= last; seq++ {
		r := record.Record{Kind: record.Sample, Stream: stream.ID(), Writer: [16]byte{writer}, Seq: seq, Payload: bytes.Repeat([]byte{byte(seq)}, size)}
		records = r.Append(records)
	}
	return records
}

func gap(first, last int64, cause record.Cause) []byte {
	return (&record.Record{Kind: record.Gap, Stream: stream.ID(), Writer: [16]byte{1}, Seq: first, Last: last, Cause: cause}).Append(nil)
}

func (f *fixture) consume(each func(*record.Record)) {
	t := f.byName[stream.Topic]
	for batch := new(shard.Batch); t != nil && f.position < t.file.End(); {
		check(f.folder.Read(t.info.ID, f.position, t.file.End(), 100000, batch))
		for r := range batch.Records() {
			if r.Kind != record.Checkpoint {
				each(r)
			}
		}
		f.position, f.damaged = batch.Next, f.damaged+batch.Damaged
	}
	if t != nil {
		check(f.consumed(link.Commit{Shard: t.info.ID, Offset: f.position}))
	}
}

func (f *fixture) transcript() string {
	var lines []string
	f.consume(func(r *record.Record) {
		if r.Kind == record.Gap {
			lines = append(lines, fmt.Sprintf("%d-%d:%v", r.Seq, r.Last, r.Cause))
		} else {
			lines = append(lines, fmt.Sprint(r.Seq))
		}
	})
	return strings.Join(lines, " ")
}

func (f *fixture) segments() []string {
	return must(filepath.Glob(filepath.Join(string(f.folder), "shards/*/*.seg")))
}

func TestRepeatsAreDroppedAndHolesCountedAcrossARestart(t *testing.T) {
	f := newFixture(t)
	must(f.commit(slices.Concat(gap(1, 2, record.BeforeMatch), samples(1, 3, 4, 8))))
	f.restart()
	must(f.commit(slices.Concat(gap(1, 3, record.BeforeMatch), samples(1, 4, 5, 8), gap(1, 7, record.BeforeMatch), samples(1, 10, 10, 8))))
	if got := f.transcript(); got != "1-2:before_match 3 4 5 6-7:recorder_away 8-9:recorder_away 10" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(f.marks[0].Progress, f.marks[1].Progress); got != "{10 9 0 false false} {10 9 10 false false}" {
		t.Errorf("the marks before and after insert's commit are %s", got)
	}
}

func TestEachSampleOnceThroughRestartsRollsAndFreeing(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		f := newFixture(t)
		var offered, seen [3]int64
		consume := func(*rapid.T) {
			f.consume(func(s *record.Record) {
				if seen[s.Writer[0]]++; s.Kind != record.Sample || s.Seq != seen[s.Writer[0]] || s.Payload[0] != byte(s.Seq) {
					r.Fatalf("writer %d: got number %d of kind %d, want %d", s.Writer[0], s.Seq, s.Kind, seen[s.Writer[0]])
				}
			})
		}
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, 4), 1, 12).Draw(r, "steps") {
			switch step {
			case 3:
				f.restart()
			case 4:
				consume(r)
			default:
				size := rapid.SampledFrom([]int{1, 20000, 300000}).Draw(r, "size")
				records := samples(byte(step), max(1, offered[step]-1), offered[step]+3, size)
				for offered[step] += 3; len(records) > 0; {
					taken := must(f.commit(records))
					if records = records[taken:]; taken == 0 {
						consume(r)
					}
				}
			}
			if f.kept > f.maxSize+310000 {
				r.Fatalf("the journal has %d bytes", f.kept)
			}
		}
		if consume(r); seen != offered {
			r.Fatalf("consumed %v of %v", seen, offered)
		}
	})
}

func TestTornTailIsPassedOverAndOfferedAgain(t *testing.T) {
	f := newFixture(t)
	must(f.commit(samples(1, 1, 2, 8)))
	must(f.commit(samples(1, 3, 4, 8)))
	path := f.segments()[0]
	check(os.Truncate(path, must(os.Stat(path)).Size()-5))
	f.restart()
	must(f.commit(samples(1, 1, 5, 8)))
	if got := f.transcript(); got != "1 2 3 4 5" || f.damaged != 0 {
		t.Errorf("got %s, and %d damaged bytes", got, f.damaged)
	}
}

func TestDamagedFrameIsReportedAndNeverPassedOn(t *testing.T) {
	const frameSize = 12 + record.HeaderSize + 8
	for at := frameSize; at < 2*frameSize; at += 5 {
		f := newFixture(t)
		for seq := range int64(3) {
			must(f.commit(samples(1, seq+1, seq+1, 8)))
		}
		content := must(os.ReadFile(f.segments()[0]))
		content[at] ^= 0x10
		check(os.WriteFile(f.segments()[0], content, 0o600))
		f.restart()
		if got := f.transcript(); got != "1 3" || f.damaged != frameSize {
			t.Errorf("with byte %d flipped: got %s, and %d damaged bytes", at, got, f.damaged)
		}
	}
}

func TestDamagedLastFrameIsNotTakenForATornTail(t *testing.T) {
	f := newFixture(t)
	must(f.commit(samples(1, 1, 1, 8)))
	must(f.commit(samples(1, 2, 2, 8)))
	content := must(os.ReadFile(f.segments()[0]))
	content[len(content)-1] ^= 1
	check(os.WriteFile(f.segments()[0], content, 0o600))
	f.restart()
	if got := f.transcript(); got != "1" || f.damaged == 0 {
		t.Errorf("got %s, and %d damaged bytes", got, f.damaged)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	f := newFixture(t)
	check(os.WriteFile(filepath.Join(string(f.folder), "format"), []byte("2\n"), 0o600))
	if _, err := shard.OpenFolder(state.Dir(filepath.Dir(string(f.folder)))); err == nil || !strings.Contains(err.Error(), `format "2"`) {
		t.Errorf("got %v", err)
	}
}
