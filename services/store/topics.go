package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

// TopicTable names one of a topic's tables.
type TopicTable struct {
	Topic, Table string
	Raw          bool
}

// TopicsQuery is the SELECT behind Topics, for clients of the bus.
const TopicsQuery = "SELECT topic, table_name, raw FROM sqlbus_topics ORDER BY topic, id"

// Topics lists every recorded topic's tables, by topic and then oldest first.
func (s *Store) Topics(ctx context.Context) ([]TopicTable, error) {
	topics, err := collect(ctx, s.db, func(t *TopicTable) []any { return []any{&t.Topic, &t.Table, &t.Raw} }, TopicsQuery)
	return topics, failed("list the topics", err)
}

// tablesOf names a topic's raw or typed tables, oldest first.
func (s *Store) tablesOf(ctx context.Context, topic string, raw bool) ([]string, error) {
	return collect(ctx, s.db, func(name *string) []any { return []any{name} },
		"SELECT table_name FROM sqlbus_topics WHERE topic_hash = ? AND raw = ? ORDER BY id", topicHash(topic), raw)
}

// reserve enters a name that nothing else has for a new table of the topic. The entry comes before the
// table, so that a crash between the two leaves no table that looks like a user's.
func (s *Store) reserve(ctx context.Context, topic string, raw bool) (string, error) {
	for attempt := 1; ; attempt++ {
		name := schema.TableName(topic, raw, attempt)
		columns, err := s.columnsOf(ctx, name)
		if err != nil {
			return "", err
		}
		if len(columns) > 0 {
			continue
		}
		_, err = s.db.ExecContext(ctx, "INSERT INTO sqlbus_topics (topic, table_name, raw, topic_hash) VALUES (?, ?, ?, ?)",
			readable(topic), name, raw, topicHash(topic))
		if !hasCode(err, codeDuplicateKey) {
			return name, err
		}
	}
}

// topicHash identifies a topic exactly, which its name in a text column does not: that may be too long to
// index, differ only in trailing spaces, or not be UTF-8.
func topicHash(topic string) string {
	digest := sha256.Sum256([]byte(topic))
	return hex.EncodeToString(digest[:16])
}

// readable makes text from the bus fit for a text column.
func readable(text string) string {
	return strings.ToValidUTF8(text, "\uFFFD")
}
