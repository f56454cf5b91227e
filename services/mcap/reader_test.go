package mcap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// encode gives strings their length, and writes numbers and bytes as they are.
func encode(values ...any) (b []byte) {
	for _, v := range values {
		if text, ok := v.(string); ok {
			b, v = binary.LittleEndian.AppendUint32(b, uint32(len(text))), []byte(text)
		}
		b, _ = binary.Append(b, binary.LittleEndian, v)
	}
	return b
}

func record(op byte, values ...any) []byte {
	body := encode(values...)
	return encode(op, uint64(len(body)), body)
}

func message(channel uint16, data string) []byte {
	return record(opMessage, channel, uint32(7), uint64(8), uint64(9), []byte(data))
}

func chunk(compression string, records ...[]byte) []byte {
	plain := slices.Concat(records...)
	packed := plain
	switch compression {
	case "zstd":
		packed = zstd.EncodeTo(nil, plain)
	case "lz4":
		packed, _ = io.ReadAll(lz4.NewCompressingReader(io.NopCloser(bytes.NewReader(plain))))
	}
	return record(opChunk, [16]byte{}, uint64(len(plain)), crc32.ChecksumIEEE(plain), compression, uint64(len(packed)), packed)
}

var (
	schema  = record(opSchema, uint16(1), "p/msg/M", "ros2msg", "int8 n")
	channel = record(opChannel, uint16(2), uint16(1), "/t", "cdr", string(encode("k", "v")))
	footer  = record(opFooter, [20]byte{})
	sample  = file(schema, chunk("zstd", channel, message(2, "a")), record(0x09, "an attachment"), message(2, "b"),
		chunk("lz4", message(2, "c")), chunk("", channel, message(2, "d")), chunk("zstd", message(2, "e")), schema, channel, footer)
)

func file(records ...[]byte) []byte { return append([]byte(magic), slices.Concat(records...)...) }

func readAll(content []byte) (all []Message, err error) {
	r, err := NewReader(bytes.NewReader(content))
	for err == nil {
		var m Message
		if m, err = r.Next(); err == nil {
			m.Data = bytes.Clone(m.Data)
			all = append(all, m)
		}
	}
	return all, err
}

func TestMessagesInAndOutOfChunks(t *testing.T) {
	all, err := readAll(sample)
	if !errors.Is(err, io.EOF) || len(all) != 5 {
		t.Fatalf("got %v, %v", all, err)
	}
	for i, m := range all {
		if string(m.Data) != "abcde"[i:i+1] || m.Channel != all[0].Channel || m.Sequence != 7 || m.LogTime != 8 || m.PublishTime != 9 {
			t.Errorf("message %d is %+v", i, m)
		}
	}
	c := all[0].Channel
	if got := fmt.Sprintf("%s %s %s %s", c.Topic, c.Encoding, c.Metadata, *c.Schema); got != "/t cdr map[k:v] {p/msg/M ros2msg int8 n}" {
		t.Errorf("the channel is %s", got)
	}
}

func TestCutFileGivesWhatItHas(t *testing.T) {
	had := 0
	for size := len(magic); size < len(sample); size++ {
		all, err := readAll(sample[:size])
		if !errors.Is(err, ErrCutShort) || len(all) < had {
			t.Fatalf("%d bytes gave %d messages and %v", size, len(all), err)
		}
		had = len(all)
	}
	if had != 5 {
		t.Errorf("without its last byte the file has %d messages", had)
	}
}

func TestDamage(t *testing.T) {
	for want, content := range map[string][]byte{
		"not an MCAP file":       []byte("SQLite format 3"),
		"checksum is wrong":      file(bytes.Replace(chunk("", schema), []byte("int8"), []byte("int9"), 1)),
		`compressed with "bz2"`:  file(chunk("bz2")),
		"on channel 3, which":    file(schema, channel, message(3, "")),
		"has schema 1, which":    file(channel),
		"shorter than its field": file(record(opSchema, uint16(1), uint32(99))),
		"records are damaged":    file(chunk("", schema[:12])),
		"over the limit":         file(encode(byte(opMessage), uint64(1<<63))),
		"cut short":              file(schema, make([]byte, 64)),
	} {
		if _, err := readAll(content); !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, content []byte) {
		all, _ := readAll(content)
		if slices.ContainsFunc(all, func(m Message) bool { return m.Channel == nil }) {
			t.Error("a message has no channel")
		}
	})
}
