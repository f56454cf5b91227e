package ring

import (
	"bytes"
	"os"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/services/record"
)

func bothEnds(t *testing.T) (producer, consumer *Ring) {
	producer, err := Create(256 << 10)
	if err != nil {
		t.Fatal(err)
	}
	fd, err := unix.Dup(producer.FD())
	if err == nil {
		consumer, err = Attach(os.NewFile(uintptr(fd), "ring"))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = producer.Close(), consumer.Close() })
	return producer, consumer
}

func TestRecordsPassWholeAndInOrderAroundTheEnd(t *testing.T) {
	producer, consumer := bothEnds(t)
	var put, taken int64
	rapid.Check(t, func(t *rapid.T) {
		for _, size := range rapid.SliceOf(rapid.IntRange(0, 100000)).Draw(t, "sizes") {
			if producer.Put(&record.Record{Kind: record.Sample, Seq: put, Payload: bytes.Repeat([]byte{byte(put)}, size)}) {
				put++
			}
		}
		producer.Publish()
		for r := range record.All(consumer.Pending()) {
			if r.Seq != taken || bytes.Count(r.Payload, []byte{byte(taken)}) != len(r.Payload) {
				t.Fatalf("record %d is not as it was put", taken)
			}
			consumer.Release(r.Size())
			taken++
		}
		if taken != put {
			t.Fatalf("took %d of %d", taken, put)
		}
	})
}

func TestFullRingStillTakesAGapAndWakesOnlyASleeper(t *testing.T) {
	producer, consumer := bothEnds(t)
	if !consumer.Sleep() {
		t.Fatal("a new ring is not empty")
	}
	for producer.Put(&record.Record{Kind: record.Sample}) {
	}
	if !producer.Publish() || !producer.Put(&record.Record{Kind: record.Gap}) || producer.Publish() || consumer.Sleep() {
		t.Error("want one wake-up, and room for the gap")
	}
}
