package latest

import (
	"context"
	"errors"
	"net"

	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const network, socket = "unix", "latest"

type question struct {
	Topic  string
	Key    []string
	Forget bool
}

type reply struct {
	Answer  Answer
	Empty   []int // the cells that are empty and not NULL, which gob does not tell apart
	Error   string
	Refused bool
}

func newReply(row *store.Row, err error) *reply {
	if err != nil {
		return &reply{Error: err.Error(), Refused: errors.As(err, new(Refusal))}
	}
	r := &reply{Answer: Answer{Columns: row.Columns, Cells: row.Cells, TimeNs: min(row.Rank.TimeNs, row.Rank.RxNs)}}
	for i, cell := range row.Cells {
		if cell != nil && len(cell) == 0 {
			r.Empty = append(r.Empty, i)
		}
	}
	return r
}

func (r *reply) answer() (*Answer, error) {
	switch {
	case r.Refused:
		return nil, Refusal(r.Error)
	case r.Error != "":
		return nil, errors.New(r.Error)
	}
	for _, i := range r.Empty {
		r.Answer.Cells[i] = []byte{}
	}
	return &r.Answer, nil
}

// Serve answers clients in the background until ctx ends.
func (c *Cache) Serve(ctx context.Context, dir state.Dir) error {
	listener, err := dir.Listen(network, socket)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go link.Serve(listener, func(conn *net.UnixConn) {
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		for client := newConnection(conn); ; {
			var q question
			if client.in.Decode(&q) != nil {
				return
			}
			r := &reply{}
			if q.Forget {
				c.Forget(q.Topic)
			} else {
				r = newReply(c.ask(ctx, q.Topic, q.Key))
			}
			if ctx.Err() != nil || client.out.Encode(r) != nil {
				return
			}
		}
	})
	return nil
}
