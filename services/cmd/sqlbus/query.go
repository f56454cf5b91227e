package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

type queryFlags struct {
	node, on, class               string
	every, deadline, maxAge, cost time.Duration
	count                         uint64
	latest, info                  bool
}

func queryCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "query SQL [PARAMETER...]", Short: "Ask a SELECT over the bus: once, each period, or on new rows", Args: cli.Args(1, 1000),
		Long: "Ask a SELECT, or a declared query by its name, over the bus: once, each period, or on new rows.\n\n" +
			"How old an answer's data is, and how late it came, goes to standard error.",
		Example: "  sqlbus query 'SELECT count(*), avg(value) FROM machine'\n" +
			"  sqlbus query --format csv 'SELECT * FROM temperature WHERE probe = ?' 1\n" +
			"  sqlbus query --every 100ms --deadline 20ms --class firm 'SELECT max(_time) FROM temperature'\n" +
			"  sqlbus query --latest temperature 1",
	}
	var q queryFlags
	f := c.Flags()
	f.StringVar(&q.node, "node", "", "the `name` of the recorder to ask, when there are several")
	f.DurationVar(&q.every, "every", 0, "give a result each period; with --on, the least time between results")
	f.StringVar(&q.on, "on", "", "give a result whenever this `topic` has new rows")
	f.Uint64Var(&q.count, "count", 0, "stop after this many results (default: run until interrupted)")
	f.DurationVar(&q.deadline, "deadline", 0, "how soon each answer is wanted (default: the period, or none)")
	f.StringVar(&q.class, "class", "soft", "soft: come even if late; firm: stop at the deadline; hard: reserve capacity")
	f.DurationVar(&q.maxAge, "max-age", 0, "include everything that has been durable this long, or fail as stale")
	f.DurationVar(&q.cost, "cost", 0, "the longest that the statement may run")
	f.BoolVar(&q.latest, "latest", false, "take a topic and its key in place of SQL, and give the newest sample")
	f.BoolVar(&q.info, "info", false, "add the columns _result, _age_ns, _lag_ns, _late_ns and _expired")
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		arguments, err := q.timings(f.Changed)
		if err != nil {
			return err
		}
		for _, arg := range args[1:] {
			arguments = append(arguments, arg)
		}
		bus, err := flags.Connect(c.Context(), sqlbusrt.Node(q.node))
		if err != nil {
			return err
		}
		defer bus.Close()
		out := &answers{w: c.OutOrStdout(), messages: c.ErrOrStderr(), format: *format, withInfo: q.info}
		if q.standing() {
			err = q.follow(c.Context(), bus, args[0], arguments, out)
		} else {
			err = q.ask(c.Context(), bus, args[0], arguments, out)
		}
		return errors.Join(err, out.close())
	}
	return c
}

func (q *queryFlags) standing() bool { return q.every != 0 || q.on != "" }

func (q *queryFlags) timings(given func(flag string) bool) ([]any, error) {
	class := map[string]func(time.Duration) sqlbusrt.Timing{"soft": sqlbusrt.Soft, "firm": sqlbusrt.Firm, "hard": sqlbusrt.Hard}[q.class]
	for flag, value := range map[string]time.Duration{"every": q.every, "deadline": q.deadline, "cost": q.cost} {
		if given(flag) && value <= 0 {
			return nil, fmt.Errorf("--%s must be positive", flag)
		}
	}
	switch {
	case class == nil:
		return nil, errors.New("--class must be soft, firm or hard")
	case given("on") && q.on == "":
		return nil, errors.New("--on needs a topic")
	case q.count > 1 && !q.standing():
		return nil, errors.New("--count needs --every or --on")
	case q.latest && q.standing():
		return nil, errors.New("--latest answers once: to follow a topic, use `sqlbus sub`")
	}
	timings := []any{class(q.deadline), sqlbusrt.Every(q.every), sqlbusrt.On(q.on), sqlbusrt.Cost(q.cost)}
	if given("max-age") {
		timings = append(timings, sqlbusrt.MaxAge(q.maxAge))
	}
	return timings, nil
}

func (q *queryFlags) ask(ctx context.Context, bus *sqlbusrt.Bus, text string, args []any, out *answers) error {
	ask := bus.Query
	if q.latest {
		ask = bus.Latest
	}
	rows, err := ask(ctx, text, args...)
	if err == nil {
		err = out.print(rows)
	}
	if err == nil {
		out.remark(rows.Info(), true)
	}
	return err
}

// follow goes on after a result that failed, unless the query itself is wrong.
func (q *queryFlags) follow(ctx context.Context, bus *sqlbusrt.Bus, sql string, args []any, out *answers) error {
	results, err := bus.Subscribe(ctx, sql, args...)
	if err != nil {
		return err
	}
	defer results.Close()
	fmt.Fprintln(out.messages, "publication", results.ID())
	if q.on != "" && !recorded(ctx, bus, q.on) {
		out.say(fmt.Sprintf("no topic %q has been recorded yet: `sqlbus topics` lists them", q.on))
	}
	var sound, failed uint64
	for q.count == 0 || sound+failed < q.count {
		rows, err := results.Next(ctx)
		refusal, ofOneResult := errors.AsType[*sqlbusrt.QueryError](err)
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			if sound++; out.print(rows) != nil {
				return nil // close reports it
			}
			out.remark(rows.Info(), sound == 1)
		case ofOneResult && store.MeansMissingTable(uint16(refusal.Code)) && q.on != "" && sound == 0:
			out.say(fmt.Sprintf("waiting for the first rows of %q: %v", q.on, err))
		case !ofOneResult, sound == 0 && refusal.Unwrap() == nil:
			return err
		default:
			failed, out.last.Number = failed+1, 0
			out.say(err.Error())
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d results failed", failed, q.count)
	}
	return nil
}

// recorded gives a topic the benefit of the doubt.
func recorded(ctx context.Context, bus *sqlbusrt.Bus, topic string) bool {
	rows, err := bus.Query(ctx, store.TopicsQuery, sqlbusrt.Firm(time.Second))
	if err != nil {
		return true
	}
	defer rows.Close()
	for rows.Next() {
		if string(rows.Values()[0]) == configs.ShownTopic(topic) {
			return true
		}
	}
	return rows.Err() != nil
}
