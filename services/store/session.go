package store

import (
	"context"
	"errors"
)

// Session is the administrator's connection. Variables and transactions last from one statement to the next.
type Session struct {
	dialer dialer
	link   *link
}

// Admin opens a session with all the rights of the account that owns the tables.
func (s *Store) Admin(ctx context.Context) (*Session, error) {
	dialer, err := newDialer(s.config)
	if err != nil {
		return nil, err
	}
	link, err := dialer.dial(ctx)
	if err != nil {
		return nil, errors.Join(err, dialer.killer.Close())
	}
	return &Session{dialer: dialer, link: link}, nil
}

// Run runs any one statement. It gives sink each result set, or returns the number of rows changed if
// there is none. When ctx ends, the sink fails or the server goes away, the statement is stopped, an open
// transaction is rolled back, and the next Run starts on a new connection.
func (s *Session) Run(ctx context.Context, sql string, sink Sink) (affected int64, err error) {
	if s.link.conn == nil {
		link, err := s.dialer.dial(ctx)
		if err != nil {
			return 0, err
		}
		s.link = link
	}
	found, err := s.link.run(ctx, sql, nil, sink)
	if err != nil || found {
		return 0, err
	}
	if s.link.conn == nil {
		return 0, ctx.Err()
	}
	// The driver gives either rows or a count, and only the server knows which a statement has.
	affected, err = s.link.number(ctx, "SELECT ROW_COUNT()")
	return max(affected, 0), translate(err)
}

// Close ends the session, rolling back an open transaction.
func (s *Session) Close() error {
	s.link.close()
	return s.dialer.killer.Close()
}
