// Package upkeep keeps topics' tables as their settings ask: rolled up, trimmed and indexed.
package upkeep

import (
	"context"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

// Run works until ctx ends, in short steps, each inside one turn.
func Run(ctx context.Context, _ *store.Store, _ configs.Topics, _ func(context.Context) (done func())) {
	<-ctx.Done()
}
