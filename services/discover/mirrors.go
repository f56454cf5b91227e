package discover

import (
	"log/slog"
	"maps"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
)

// A mirror outlasts its writers by this long, so that a sensor that restarts finds a reader waiting.
const mirrorLinger = 10 * time.Minute

type mirror struct {
	reader *rtps.Local
	usedAt time.Time
}

// mirrors keeps one reader for each class of writer. It runs with the bus locked.
type mirrors struct {
	config      configs.Record
	site        wire.Site
	folder      shard.Folder
	participant *rtps.Participant
	watchdog    *service.Watchdog
	learner     *learner
	send        func(link.Match)

	byClass map[rtps.Class]*mirror
	// A match waits here until its stream's description is stored, which a full disk can delay.
	undescribed map[link.Match]shard.Stream
}

func (m *mirrors) onRemote(remote *rtps.Remote, present bool) {
	class := rtps.ClassOf(remote.Endpoint)
	if !present || !remote.Writer || !IsData(remote.Endpoint) || !m.config.Takes(remote.Topic) || m.byClass[class] != nil {
		return
	}
	reader, options := rtps.MirrorOf(remote.Endpoint)
	reader.Traits, reader.Site = reader.Traits|wire.Recorder, m.site
	if m.config.IsLossless(reader.Topic) {
		reader.Traits |= wire.Lossless
	}
	m.byClass[class] = &mirror{usedAt: time.Now(), reader: m.participant.AddReader(reader, options, func(writer *rtps.Remote, l rtps.Link) func() {
		return m.connect(reader, writer, l)
	})}
}

// connect tells ingest of a match. A foreign writer may suit several mirrors and expects an answer from each,
// but only the one of its own class records it.
func (m *mirrors) connect(reader *wire.Endpoint, writer *rtps.Remote, l rtps.Link) (disconnect func()) {
	match := link.Match{
		Writer: l.Writer, Reader: l.Reader, IP: l.Addr.Addr().As4(), Port: l.Addr.Port(), Reliable: l.Reliable,
		Lossless: (reader.Traits | writer.Traits).Has(wire.Lossless), Native: writer.Traits.Has(wire.Native),
	}
	if rtps.ClassOf(reader) != rtps.ClassOf(writer.Endpoint) {
		m.send(match)
	} else {
		stream := shard.Stream{Topic: configs.ShownTopic(writer.Topic), TypeName: writer.TypeName, IDL: writer.IDL, TypeID: m.learner.ask(writer)}
		if match.Stream = stream.ID(); !m.record(match, stream) {
			m.undescribed[match] = stream
		}
	}
	return func() {
		delete(m.undescribed, match)
		m.send(link.Match{Writer: l.Writer, Reader: l.Reader, Ended: true})
	}
}

func (m *mirrors) record(match link.Match, stream shard.Stream) bool {
	var err error
	if m.watchdog.Excuse(func() { err = m.folder.Describe(stream) }); err != nil {
		if _, again := m.undescribed[match]; !again {
			slog.Error("cannot start recording a topic; trying again", "topic", stream.Topic, "error", err)
		}
		return false
	}
	m.send(match)
	return true
}

// tend retries what failed, and removes the mirrors that have long had no writer.
func (m *mirrors) tend(now time.Time) {
	m.learner.tend(now)
	maps.DeleteFunc(m.undescribed, m.record)
	maps.DeleteFunc(m.byClass, func(_ rtps.Class, mirror *mirror) bool {
		if mirror.reader.Matches() > 0 {
			mirror.usedAt = now
		}
		idle := now.Sub(mirror.usedAt) > mirrorLinger
		if idle {
			m.participant.Remove(mirror.reader)
		}
		return idle
	})
}
