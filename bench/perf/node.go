// Package perf is one end of a latency or throughput test. It uses only the public API, and speaks on the
// topics of Cyclone DDS's ddsperf, so the other end can be either.
package perf

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
)

const (
	dataTopic = "DDSPerfRDataKS"
	pingTopic = "DDSPerfRPingKS"
	pongTopic = "DDSPerfRPongKS"
	magic     = "DDSPerf:"

	// MinSize is the size of a sample with no baggage, as ddsperf counts it.
	MinSize = 12

	peerCheck = 50 * time.Millisecond
	peerWait  = 10 * time.Second
)

// ddsperf means to use the partition DDSPerf, but Cyclone 0.10 leaves its endpoints in the default one.
var shared = []string{"DDSPerf", ""}

// KeyedSeq is ddsperf's default type.
type KeyedSeq struct {
	Seq     uint32
	Keyval  uint32 `sqlbus:"key"`
	Baggage []byte
}

// Sized returns a sample of the size.
func Sized(size int) KeyedSeq { return KeyedSeq{Baggage: make([]byte, size-MinSize)} }

type (
	reader = sqlbusrt.Reader[KeyedSeq]
	writer = sqlbusrt.Writer[KeyedSeq]
	sample = sqlbusrt.Sample[KeyedSeq]
)

// UserData is what marks a participant as one end of a test.
func UserData(subscribes bool) sqlbusrt.ConnectOption {
	host, _ := os.Hostname() // it is only a label
	hasReader := 0
	if subscribes {
		hasReader = 1
	}
	return sqlbusrt.UserData(fmt.Appendf(nil, "%s%d:%d:%s", magic, hasReader, os.Getpid(), host))
}

// Node has every endpoint that ddsperf expects of a peer, whatever its role: it reports a missing one as a
// failure.
type Node struct {
	bus          *sqlbusrt.Bus
	self         sqlbusrt.GUID
	data, pings  *writer
	pinged, pong *reader

	mu      sync.Mutex
	answers map[sqlbusrt.GUID]*writer // by the pinger's participant
}

// NewNode announces the endpoints, and keeps a pong writer for each peer until ctx ends.
func NewNode(ctx context.Context, bus *sqlbusrt.Bus, dataOptions ...sqlbusrt.Option) (*Node, error) {
	n := &Node{bus: bus, self: bus.GUID(), answers: map[sqlbusrt.GUID]*writer{}}
	var errs [4]error
	n.pinged, errs[0] = sqlbusrt.NewReader[KeyedSeq](bus, pingTopic, in(shared...)...)
	n.pong, errs[1] = sqlbusrt.NewReader[KeyedSeq](bus, pongTopic, in(partitionOf(n.self))...)
	n.pings, errs[2] = sqlbusrt.NewWriter[KeyedSeq](bus, pingTopic, in(shared...)...)
	n.data, errs[3] = sqlbusrt.NewWriter[KeyedSeq](bus, dataTopic, append(in(shared...), dataOptions...)...)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	go n.followPeers(ctx)
	return n, nil
}

func in(partitions ...string) []sqlbusrt.Option {
	return []sqlbusrt.Option{sqlbusrt.Partitions(partitions...), sqlbusrt.IgnoreLocal()}
}

func partitionOf(g sqlbusrt.GUID) string {
	text := hex.EncodeToString(g[:])
	return strings.Join([]string{text[:8], text[8:16], text[16:24], text[24:]}, "_")
}

// participantOf returns the GUID of the participant that a writer belongs to. All have the same entity id.
func (n *Node) participantOf(writer sqlbusrt.GUID) sqlbusrt.GUID {
	participant := n.self
	copy(participant[:12], writer[:])
	return participant
}

func (n *Node) followPeers(ctx context.Context) {
	for tick := time.Tick(peerCheck); ; {
		present := map[sqlbusrt.GUID]bool{}
		for _, peer := range n.bus.Participants() {
			if present[peer.GUID] = true; strings.HasPrefix(string(peer.UserData), magic) {
				if _, err := n.answerer(peer.GUID); err != nil { // the bus was closed
					return
				}
			}
		}
		n.forget(present)
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (n *Node) forget(present map[sqlbusrt.GUID]bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for id, w := range n.answers {
		if !present[id] {
			delete(n.answers, id)
			w.Close()
		}
	}
}

func (n *Node) answerer(participant sqlbusrt.GUID) (w *writer, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if w = n.answers[participant]; w == nil {
		if w, err = sqlbusrt.NewWriter[KeyedSeq](n.bus, pongTopic, in(partitionOf(participant))...); err == nil {
			n.answers[participant] = w
		}
	}
	return w, err
}

// Pong echoes pings, with their source time, until ctx ends.
func (n *Node) Pong(ctx context.Context) (Result, error) {
	var s sample
	meter := startMeter()
	for count := int64(0); ; count++ {
		var w *writer
		err := n.pinged.Read(ctx, &s)
		if err == nil {
			w, err = n.answerer(n.participantOf(s.Writer))
		}
		if err == nil {
			err = w.WriteAt(s.Value, s.Time)
		}
		if err != nil {
			return meter.result(count, n.pinged.Lost()), unlessEnded(ctx, err)
		}
	}
}

// unlessEnded hides the error with which the end of a test interrupts a call.
func unlessEnded(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
