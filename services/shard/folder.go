// Package shard is the journal on disk.
//
//	journal/format                   the format version
//	journal/spare                    room that is given up when the disk is full
//	journal/streams/ID.json          a topic and a type, named by their hash
//	journal/types/HASH.idl           a type that was learned from its writer, named by its XTypes hash
//	journal/shards/ID/shard.json     the topic and the range of key hashes that a shard holds
//	journal/shards/ID/OFFSET.seg     its records from that offset on (see segment.go)
package shard

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const (
	formatVersion = 1
	spareSize     = 1 << 20
)

// Folder is the path of a journal.
type Folder string

// OpenFolder makes the state folder's journal if it is missing, and checks its format.
func OpenFolder(dir state.Dir) (Folder, error) {
	path, err := dir.Private("journal")
	if err != nil {
		return "", err
	}
	f := Folder(path)
	for _, name := range []string{"streams", "types", "shards"} {
		err = errors.Join(err, os.MkdirAll(f.path(name), state.FolderMode))
	}
	if err := errors.Join(err, state.SyncFolder(string(dir))); err != nil {
		return "", err
	}
	version, err := state.CreateShared(f.path("format"), func() []byte { return fmt.Appendln(nil, formatVersion) })
	if found := strings.TrimSpace(string(version)); err == nil && found != strconv.Itoa(formatVersion) {
		err = fmt.Errorf("%s has format %.20q, and this program reads format %d: use the release that wrote it", path, found, formatVersion)
	}
	return f, err
}

func (f Folder) path(elem ...string) string { return state.Dir(f).Path(elem...) }

// WithSpareRoom runs work that has to write a little in order to free a lot, with the room of a file that is
// kept for that.
func (f Folder) WithSpareRoom(work func() error) error {
	_ = os.Remove(f.path("spare")) // the work may succeed without it
	err := work()
	if os.WriteFile(f.path("spare"), make([]byte, spareSize), state.FileMode) != nil {
		_ = os.Remove(f.path("spare")) // the disk is still full; the next call tries again
	}
	return err
}

// Name is how an id is written in paths and in the database.
func Name(id uint64) string { return fmt.Sprintf("%016x", id) }

// Stream is a topic as written with one type.
type Stream struct {
	Topic    string `json:"topic"`
	TypeName string `json:"type"`
	IDL      string `json:"idl,omitempty"`     // as one of our writers announces it
	TypeID   string `json:"type_id,omitempty"` // of a writer that can be asked for its type
}

// ID is what records carry in place of the stream. It is never 0.
func (s Stream) ID() uint64 {
	sum := sha256.Sum256(marshal(s))
	return binary.LittleEndian.Uint64(sum[:]) | 1
}

// Describe stores a stream, which has to be done before any record of it is.
func (f Folder) Describe(s Stream) error {
	_, err := state.CreateShared(f.streamPath(s.ID()), func() []byte { return marshal(s) })
	return err
}

// Stream returns what Describe stored. Should that have been removed, the samples get a topic of their own
// and no type, so that they are kept and hold nothing up.
func (f Folder) Stream(id uint64) (s Stream, err error) {
	if err = unmarshal(f.streamPath(id), &s); errors.Is(err, fs.ErrNotExist) {
		return Stream{Topic: "undescribed/" + Name(id)}, nil
	}
	return s, err
}

// Streams lists those that have been described.
func (f Folder) Streams() (ids []uint64, err error) {
	entries, err := os.ReadDir(f.path("streams"))
	for _, entry := range entries {
		if id, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), ".json"), 16, 64); err == nil {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// DescribedAt is when a stream was first described, or zero.
func (f Folder) DescribedAt(id uint64) time.Time {
	if info, err := os.Stat(f.streamPath(id)); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

func (f Folder) streamPath(id uint64) string { return f.path("streams", Name(id)+".json") }

// Info describes a shard. Its id is random, so a position never fits a journal other than its own.
type Info struct {
	ID       uint64 `json:"-"`
	Topic    string `json:"topic"`
	FirstKey uint64 `json:"first_key,string"`
	LastKey  uint64 `json:"last_key,string"`
}

// Create makes a shard for all of a topic's keys.
func (f Folder) Create(topic string) (Info, error) {
	var random [8]byte
	_, _ = rand.Read(random[:]) // it cannot fail
	info := Info{ID: binary.LittleEndian.Uint64(random[:]), Topic: topic, LastKey: math.MaxUint64}
	if err := os.Mkdir(f.shardPath(info.ID), state.FolderMode); err != nil {
		return info, err
	}
	if _, err := state.CreateShared(f.infoPath(info.ID), func() []byte { return marshal(info) }); err != nil {
		return info, errors.Join(err, os.RemoveAll(f.shardPath(info.ID)))
	}
	return info, state.SyncFolder(f.path("shards"))
}

// Info returns a shard's description.
func (f Folder) Info(id uint64) (Info, error) {
	info := Info{ID: id}
	err := unmarshal(f.infoPath(id), &info)
	return info, err
}

// Shards lists the shards, passing over one whose creation was cut short.
func (f Folder) Shards() (shards []Info, err error) {
	entries, err := os.ReadDir(f.path("shards"))
	for _, entry := range entries {
		if id, err := strconv.ParseUint(entry.Name(), 16, 64); err == nil {
			if info, err := f.Info(id); err == nil {
				shards = append(shards, info)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	return shards, err
}

func (f Folder) shardPath(id uint64) string { return f.path("shards", Name(id)) }
func (f Folder) infoPath(id uint64) string  { return filepath.Join(f.shardPath(id), "shard.json") }

func marshal(v any) []byte {
	text, _ := json.Marshal(v) // strings and integers cannot fail
	return append(text, '\n')
}

func unmarshal(path string, v any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, v); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
