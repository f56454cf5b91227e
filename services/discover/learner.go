package discover

import (
	"log/slog"
	"maps"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/netio/xtypes"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
)

// learner asks other stacks' writers for their types, and leaves them in the journal's folder for insert. No match
// waits for it, since a volatile writer's samples would be lost meanwhile.
type learner struct {
	client   *xtypes.Client
	folder   shard.Folder
	watchdog *service.Watchdog
	topics   map[string]string // one that uses each type that is being asked for
	unsaved  map[string]string // IDL by id, which a full disk can keep here
}

func newLearner(p *rtps.Participant, folder shard.Folder, watchdog *service.Watchdog) *learner {
	l := &learner{folder: folder, watchdog: watchdog, topics: map[string]string{}, unsaved: map[string]string{}}
	l.client = xtypes.NewClient(p, l.learned)
	return l
}

// ask returns the id under which the writer's type is or will be, or nothing if the writer cannot tell it.
func (l *learner) ask(writer *rtps.Remote) string {
	id := xtypes.TypeID(writer.Endpoint)
	if id == "" {
		return ""
	}
	if text, _ := l.folder.Learned(id); text == "" {
		l.topics[id] = writer.Topic
		l.client.Ask(writer)
	}
	return id
}

func (l *learner) learned(id string, t *types.Type, err error) {
	if err != nil {
		slog.Warn("cannot learn a type from its writer", "topic", l.topics[id], "why", err)
	} else if text := idl.Format(t); !l.save(id, text) {
		l.unsaved[id] = text
	}
	delete(l.topics, id)
}

func (l *learner) tend(now time.Time) {
	l.client.Tend(now)
	maps.DeleteFunc(l.unsaved, l.save)
}

func (l *learner) save(id, text string) bool {
	var err error
	l.watchdog.Excuse(func() { err = l.folder.Learn(id, text) })
	return err == nil
}
