// Package mcap reads the messages of an MCAP file, the format of ROS 2 bags, in the order of the file.
//
// It needs no index and never seeks, so a pipe will do, and a file that was cut short gives what it has.
package mcap

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	magic = "\x89MCAP0\r\n"

	opFooter  = 0x02
	opSchema  = 0x03
	opChannel = 0x04
	opMessage = 0x05
	opChunk   = 0x06

	recordHead = 9 // an opcode and a length
	maxRecord  = 1 << 30
)

// ErrCutShort means that the file ends before its footer, as when its recorder was killed.
var ErrCutShort = errors.New("the MCAP file is cut short")

// Schema defines the messages of channels. In a ROS 2 bag, Encoding is "ros2msg" or "ros2idl".
type Schema struct {
	Name, Encoding string
	Data           []byte
}

// Channel is a topic. In a ROS 2 bag, Encoding is "cdr".
type Channel struct {
	Topic, Encoding string
	Schema          *Schema // nil if it has none
	Metadata        map[string]string
}

// Message is one sample. Its times are nanoseconds, usually since 1970.
type Message struct {
	Channel              *Channel // the same pointer for all messages of a channel
	Sequence             uint32
	LogTime, PublishTime uint64
	Data                 []byte // valid until the next call of Next
}

// Reader gives the messages of one file.
type Reader struct {
	file     *bufio.Reader
	offset   uint64 // of the next record
	record   bytes.Buffer
	chunk    fields // the records that are left of the current chunk
	unpacker unpacker
	schemas  map[uint16]*Schema
	channels map[uint16]*Channel
	err      error
}

// NewReader checks that file starts as MCAP does.
func NewReader(file io.Reader) (*Reader, error) {
	r := &Reader{file: bufio.NewReader(file), offset: uint64(len(magic)), schemas: map[uint16]*Schema{}, channels: map[uint16]*Channel{}}
	start, err := io.ReadAll(io.LimitReader(r.file, int64(len(magic))))
	if err != nil {
		return nil, err
	}
	if string(start) != magic {
		return nil, fmt.Errorf("this is not an MCAP file: it starts with %q", start)
	}
	return r, nil
}

// Next returns the next message, or io.EOF after the last. Any error is final.
func (r *Reader) Next() (Message, error) {
	for r.err == nil {
		op, body, err := r.nextRecord()
		var m Message
		switch {
		case err != nil:
		case op == opFooter:
			r.err = io.EOF
		case op == opSchema:
			r.addSchema(&body)
		case op == opChannel:
			err = r.addChannel(&body)
		case op == opChunk:
			r.chunk.rest, err = r.unpacker.unpack(&body)
		case op == opMessage:
			m, err = r.message(&body)
		}
		if body.short {
			err = errors.New("a record is shorter than its fields")
		}
		if err != nil {
			r.err = fmt.Errorf("before byte %d: %w", r.offset, err)
		} else if op == opMessage {
			return m, nil
		}
	}
	return Message{}, r.err
}

// nextRecord skips the body of a kind that has no bearing on messages, such as an attachment or an index.
func (r *Reader) nextRecord() (op byte, body fields, err error) {
	if len(r.chunk.rest) > 0 {
		op, body.rest = byte(r.chunk.number(1)), r.chunk.bytes(8)
		if r.chunk.short || op == opChunk || op == opFooter {
			err = errors.New("a chunk's records are damaged")
		}
		return op, body, err
	}
	var head [recordHead]byte
	if _, err := io.ReadFull(r.file, head[:]); err != nil {
		return 0, body, cutShort(err)
	}
	op, length := head[0], binary.LittleEndian.Uint64(head[1:])
	r.offset += recordHead
	r.record.Reset()
	var to io.Writer = &r.record // it grows with the data that is there, not with what a damaged length claims
	switch {
	case op == 0:
		return 0, body, ErrCutShort // space that the file system allotted, and that was never written
	case op < opSchema || op > opChunk:
		to = io.Discard
	case length > maxRecord:
		return 0, body, fmt.Errorf("a record of %d bytes is over the limit of %d", length, maxRecord)
	}
	n, err := io.CopyN(to, r.file, int64(min(length, 1<<62)))
	r.offset += uint64(n)
	return op, fields{rest: r.record.Bytes()}, cutShort(err)
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrCutShort
	}
	return err
}

func (r *Reader) addSchema(f *fields) {
	id := uint16(f.number(2))
	if s := (&Schema{f.text(), f.text(), bytes.Clone(f.bytes(4))}); id != 0 && r.schemas[id] == nil {
		r.schemas[id] = s
	}
}

// addChannel keeps the first of a channel's records, which chunks and the summary may repeat.
func (r *Reader) addChannel(f *fields) error {
	id, schema := uint16(f.number(2)), uint16(f.number(2))
	c := &Channel{f.text(), f.text(), r.schemas[schema], map[string]string{}}
	for pairs := (fields{rest: f.bytes(4)}); len(pairs.rest) > 0; f.short = pairs.short {
		key := pairs.text()
		c.Metadata[key] = pairs.text()
	}
	if schema != 0 && c.Schema == nil {
		return fmt.Errorf("the topic %q has schema %d, which is not defined", c.Topic, schema)
	}
	if r.channels[id] == nil {
		r.channels[id] = c
	}
	return nil
}

func (r *Reader) message(f *fields) (Message, error) {
	id := uint16(f.number(2))
	m := Message{Channel: r.channels[id], Sequence: uint32(f.number(4)), LogTime: f.number(8), PublishTime: f.number(8)}
	if m.Data = f.rest; m.Channel == nil {
		return m, fmt.Errorf("a message is on channel %d, which is not defined", id)
	}
	return m, nil
}
