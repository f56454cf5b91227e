// Package upkeep keeps topics' tables as their settings ask: rolled up, trimmed and indexed.
//
// Each such duty is a chore. The chores that are due take one short step each, round and round, and every
// step waits for a turn.
package upkeep

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const (
	surveyRest = 5 * time.Second
	secondRest = time.Second
	// Each time, a minute is summed up afresh from all of its seconds.
	minuteRest = 5 * time.Second
	trimRest   = time.Second
)

type upkeep struct {
	db      *store.Store
	keeper  *store.Keeper
	topics  configs.Topics
	clock   clock
	chores  []*chore
	known   map[string]bool       // tables
	trimmed map[string]*retention // by topic
	indexer indexer
}

// Run works until ctx ends, in short steps, each inside one turn. It outlasts a database that is down. Without
// settings that need it, it returns at once.
func Run(ctx context.Context, db *store.Store, topics configs.Topics, turn func(context.Context) (done func())) {
	keeper, err := db.Keeper()
	if err != nil {
		slog.Error("upkeep cannot start", "error", err)
		return
	}
	defer keeper.Close()
	u := &upkeep{db: db, keeper: keeper, known: map[string]bool{}, trimmed: map[string]*retention{}}
	u.indexer = indexer{keeper: keeper, added: make(chan struct{}, 1)}
	for _, t := range topics {
		if t.Name != store.EventsTable {
			u.topics = append(u.topics, t)
		} else if t.KeepFor.Duration > 0 {
			u.add(trimRest, u.trimEvents(t.KeepFor.Duration))
		}
	}
	db.ExpectRollups(func(topic string) bool { return len(u.topics.For(topic).Rollups) > 0 })
	if slices.ContainsFunc(u.topics, func(t configs.Topic) bool { return trims(t) || len(t.Rollups)+len(t.Indexes) > 0 }) {
		u.add(surveyRest, u.survey)
	}
	if len(u.chores) == 0 {
		return
	}

	var building sync.WaitGroup
	defer building.Wait()
	building.Go(func() { u.indexer.run(ctx, turn) })
	for ctx.Err() == nil {
		wake := time.Now().Add(time.Hour)
		for i := 0; i < len(u.chores); i++ { //nolint:intrange // the survey adds chores
			if u.chores[i].attend(ctx, turn); u.chores[i].due.Before(wake) {
				wake = u.chores[i].due
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(wake)):
		}
	}
}

func trims(t configs.Topic) bool { return t.KeepFor.Duration > 0 || t.KeepSize > 0 }

func (u *upkeep) add(rest time.Duration, step stepper) {
	u.chores = append(u.chores, &chore{step: step, rest: rest, rows: leastRows})
}

// survey gives new tables their chores. Only topics' tables are listed, so no pattern reaches any other.
func (u *upkeep) survey(ctx context.Context, _ int) (store.Step, error) {
	tables, err := u.db.Topics(ctx)
	for _, t := range tables {
		if !u.known[t.Table] {
			u.known[t.Table] = true
			u.adopt(t, u.topics.For(t.Topic))
		}
	}
	return store.Step{}, err
}

func (u *upkeep) adopt(t store.TopicTable, settings configs.Topic) {
	if t.Raw { // it has no fields, and goes once its type is known
		settings.Rollups, settings.Indexes = nil, nil
	}
	var second, minute *store.Rollup
	if len(settings.Rollups) > 0 {
		second, minute = store.NewRollups(t.Table, slices.Contains(settings.Rollups, configs.RollupMinute))
		u.add(secondRest, u.rollUp(second))
	}
	if minute != nil {
		u.add(minuteRest, u.rollUp(minute))
	}
	if trims(settings) {
		r := u.trimmed[t.Topic]
		if r == nil {
			r = &retention{upkeep: u, keepFor: settings.KeepFor.Duration}
			if u.trimmed[t.Topic] = r; settings.KeepSize > 0 {
				r.scale = &scale{db: u.db, keeper: u.keeper, limit: int64(settings.KeepSize)}
				u.add(trimRest, r.scale.step)
			}
		}
		r.include(t.Table)
		u.add(trimRest, r.trim(t.Table, second))
		if minute != nil && !slices.Contains(settings.Rollups, configs.RollupSecond) {
			u.add(trimRest, r.trimSeconds(t.Table, second, minute))
		}
	}
	for _, column := range settings.Indexes {
		u.indexer.add(t.Table, column)
	}
}

func (u *upkeep) rollUp(r *store.Rollup) stepper {
	return func(ctx context.Context, rows int) (store.Step, error) { return u.keeper.RollUp(ctx, r, rows) }
}
