package role

import (
	"context"
	"encoding/binary"
	"errors"
	"net/netip"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/netio/port"
)

const (
	probeEvery  = 10 * time.Millisecond
	firstProbes = 20
)

// A note is a datagram beside the bus, between a sensor and the collector: its kind, and then numbers.
type note [8]int64

const (
	probeNote  = iota + 1 // when it was sent, and the sensor's clock error so far
	answerNote            // the probe's time, when it came and when this left
	stampsNote            // a sample's number, and its times at the sensor on the recorder's clock
)

// side is one end's socket for notes.
type side struct {
	*port.UDP
	other netip.Addr
	out   [1]port.Datagram
}

func openSide(s *worker.Session) (*side, error) {
	p, err := port.ListenUDP(port.UDPOptions{Addr: netip.AddrPortFrom(s.Self, 0), Stamps: true})
	return &side{UDP: p, other: s.Other}, err
}

// send may lose the note, which costs a probe or shows as a lost sample.
func (c *side) send(n note, to netip.AddrPort) {
	c.out[0].Addr, c.out[0].Data = to, c.out[0].Data[:0]
	for _, number := range n {
		c.out[0].Data = binary.LittleEndian.AppendUint64(c.out[0].Data, uint64(number))
	}
	_ = c.Send(c.out[:])
}

// each handles the notes that are waiting.
func (c *side) each(handle func(note, *port.Datagram)) error {
	for {
		batch, err := c.Receive()
		if len(batch) == 0 {
			return err
		}
		for i := range batch {
			var n note
			if d := &batch[i]; d.Addr.Addr() == c.other && len(d.Data) == 8*len(n) {
				for j := range n {
					n[j] = int64(binary.LittleEndian.Uint64(d.Data[8*j:]))
				}
				handle(n, d)
			}
		}
	}
}

// recorderClock is a sensor's view of the clock on the recorder's machine.
type recorderClock struct {
	*side
	skew
	collector netip.AddrPort
	foreign   bool
	probedAt  time.Time
}

func newRecorderClock(s *worker.Session) (*recorderClock, error) {
	side, err := openSide(s)
	if err != nil {
		return nil, err
	}
	return &recorderClock{side: side, collector: netip.AddrPortFrom(s.Other, uint16(s.Port)), foreign: s.TwoClocks}, nil
}

// settle takes the first probes. They come after the word to begin, so that the estimate is fresh.
func (c *recorderClock) settle(ctx context.Context) error {
	for probes := 0; c.foreign && (probes < firstProbes || !c.known); probes++ {
		if probes > int(patience/probeEvery) || ctx.Err() != nil {
			return errors.New("the machine under test answers no clock probe: let UDP through between the two machines")
		}
		time.Sleep(probeEvery)
		c.follow()
	}
	return nil
}

// follow takes in the answers that have come, and probes again when that is due. It never waits: the kernel has
// stamped the answers.
func (c *recorderClock) follow() {
	if !c.foreign || time.Since(c.probedAt) < probeEvery {
		return
	}
	_ = c.each(func(n note, d *port.Datagram) { // the error grows while there is no answer
		if n[0] == answerNote {
			c.observe(n[1], n[2], n[3], d.Stamp.UnixNano)
		}
	})
	c.probe()
}

func (c *recorderClock) probe() {
	c.probedAt = time.Now()
	c.send(note{probeNote, c.probedAt.UnixNano(), int64(c.worst)}, c.collector)
}

// close tells the collector the final error.
func (c *recorderClock) close() {
	if c.foreign {
		c.probe()
	}
	_ = c.Close()
}
