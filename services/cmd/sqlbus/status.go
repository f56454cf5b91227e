package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/journal"
	"github.com/sqlbusrt/sqlbusrt/services/query/control"
	"github.com/sqlbusrt/sqlbusrt/services/render"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const (
	statusLimit  = 5 * time.Second
	stalledAfter = 15 * time.Second
)

func statusCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "status [services|topics|queries|views|scheduler]", Short: "Show the recorder's health, lag and loss; fail if it is unhealthy",
		Long: "Show the recorder's health, lag and loss, and fail if it is unhealthy.\n\n" +
			"It lists services, topics, and any standing queries and views. CSV has room for one list, which is that of\n" +
			"services unless you name another.",
		Args: cli.Args(0, 1), ValidArgs: []string{"services", "topics", "queries", "views", "scheduler"},
		Example: "  sqlbus status\n  sqlbus status topics --format jsonl",
	}
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, lists []string) error {
		s, err := readStatus(c.Context(), flags)
		if err != nil {
			return err
		}
		printers := map[string]func(io.Writer, render.Format) error{
			"services": s.printServices, "topics": s.printTopics, "queries": s.printQueries, "views": s.printViews, "scheduler": s.printScheduler,
		}
		if len(lists) == 0 {
			lists = s.usualLists(*format)
		}
		for i, list := range lists {
			if i > 0 && *format == render.Table {
				fmt.Fprintln(c.OutOrStdout())
			}
			err = errors.Join(err, printers[list](c.OutOrStdout(), *format))
		}
		for _, notice := range s.notices {
			fmt.Fprintln(c.ErrOrStderr(), notice)
		}
		return errors.Join(err, s.fault())
	}
	return c
}

type status struct {
	names    []string
	services map[string]*service.Info // those that are ready
	journal  journal.Report
	queries  control.Report
	losses   []store.Loss
	tables   []store.TopicTable
	rejected map[string]int64 // by topic
	problems []string
	notices  []string // what needs the operator although the recorder works
}

func (s *status) usualLists(format render.Format) []string {
	lists := []string{"services", "topics"}
	if format == render.CSV {
		return lists[:1]
	}
	if len(s.queries.Publications) > 0 {
		lists = append(lists, "queries")
	}
	if len(s.queries.Views) > 0 {
		lists = append(lists, "views")
	}
	return lists
}

func (s *status) fault() error {
	if len(s.problems) == 0 {
		return nil
	}
	return errors.New("unhealthy: " + strings.Join(s.problems, "; "))
}

func readStatus(ctx context.Context, flags *cli.Flags) (*status, error) {
	config, err := flags.Config()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	dir := state.Dir(config.Dir)
	s := &status{names: service.Names(config), services: map[string]*service.Info{}}
	for _, name := range s.names {
		info, err := service.Describe(dir, name)
		if err != nil {
			return nil, err
		}
		if info.PID != 0 {
			s.services[name] = &info
		} else {
			s.problems = append(s.problems, name+" is not running")
		}
	}
	switch {
	case len(s.names) == 0:
		return s, nil
	case len(s.services) == 0 && dir.Shared():
		return nil, fmt.Errorf("nothing is running in %s: see `systemctl status 'sqlbus*'`", dir)
	case len(s.services) == 0:
		return nil, fmt.Errorf("nothing is running in %s: start `sqlbus up` with that folder", dir)
	case slices.Contains(s.names, service.Journal):
		s.readJournal(ctx, dir)
	}
	if s.services[service.Query] != nil {
		s.readQueries(ctx, dir)
	}
	if err := s.readDatabase(ctx, config); err != nil {
		s.problems = append(s.problems, err.Error())
	}
	return s, nil
}

func (s *status) readJournal(ctx context.Context, dir state.Dir) {
	if report, err := journal.Ask(ctx, dir); err != nil {
		s.problems = append(s.problems, "the journal does not answer")
	} else if s.journal = *report; report.Fault != "" {
		s.problems = append(s.problems, report.Fault)
	}
	for _, topic := range slices.Sorted(maps.Keys(s.journal.Topics)) {
		if s.journal.Topics[topic].Stuck {
			s.problems = append(s.problems, fmt.Sprintf("insert cannot store %q, and its log says why", topic))
		} else if waited := s.journal.Topics[topic].Waited; waited > stalledAfter {
			s.problems = append(s.problems, fmt.Sprintf("insert has stored nothing of %q for %v", topic, waited.Round(time.Second)))
		}
	}
}

func (s *status) readDatabase(ctx context.Context, config *configs.Config) error {
	db, err := store.Open(ctx, service.Target(config))
	if err != nil {
		return err
	}
	defer db.Close()
	if s.tables, err = db.Topics(ctx); err == nil {
		s.losses, err = db.Losses(ctx)
	}
	if err == nil {
		s.readRejected(ctx, db)
	}
	return err
}

// readRejected finds no fault: the rows are safe, and a trigger that refuses some may be doing its job.
func (s *status) readRejected(ctx context.Context, db *store.Store) {
	counts, err := db.RejectedCounts(ctx)
	if err != nil {
		s.notices = append(s.notices, err.Error())
		return
	}
	s.rejected = map[string]int64{}
	for _, t := range s.tables {
		s.rejected[t.Topic] += counts[t.Table]
	}
	for _, topic := range slices.Sorted(maps.Keys(s.rejected)) {
		if count := s.rejected[topic]; count > 0 {
			s.notices = append(s.notices, fmt.Sprintf("a trigger or constraint has refused %s of %q: `sqlbus rejected` says why, "+
				"and `sqlbus rejected retry` stores what is accepted once that is mended", countedRows(count), topic))
		}
	}
}

func (s *status) printServices(w io.Writer, format render.Format) error {
	out := newListing(w, format, "service", "state", "#pid", "policy", "#priority", "cpus", "?memory_locked", "interface", "port", "stamp")
	for _, name := range s.names {
		info := s.services[name]
		switch {
		case info == nil:
			out.row(name, "down", "", "", "", "", "", "", "", "")
		case info.Grant == nil:
			out.row(name, "up", info.PID, "normal", 0, "any", false, "", "", "")
		default:
			g := info.Grant
			cpus := strings.ReplaceAll(strings.Trim(fmt.Sprint(g.CPUs), "[]"), " ", ",")
			out.row(name, "up", info.PID, g.Policy, g.Priority, cpus, g.MemoryLocked, info.Interface, info.Port, s.stamp(info))
		}
	}
	return out.close()
}

// stamp names the sources that samples' stamps really had, or before the first sample the one expected.
func (s *status) stamp(info *service.Info) string {
	if info.Stamp == "" || len(s.journal.Stamps) == 0 {
		return info.Stamp
	}
	return strings.Join(slices.Sorted(maps.Keys(s.journal.Stamps)), "+")
}

func (s *status) printTopics(w io.Writer, format render.Format) error {
	tables, lost, causes := map[string][]string{}, map[string]int64{}, map[string][]string{}
	for _, t := range s.tables {
		tables[t.Topic] = append(tables[t.Topic], t.Table)
	}
	for _, loss := range s.losses {
		lost[loss.Topic] += loss.Count
		causes[loss.Topic] = append(causes[loss.Topic], fmt.Sprintf("%s:%d", loss.Cause, loss.Count))
	}
	out := newListing(w, format, "topic", "table", "#received", "#lag_bytes", "#lost", "causes", "#rejected")
	for _, topic := range slices.Sorted(maps.Keys(s.journal.Topics)) {
		report := s.journal.Topics[topic]
		var rejected any = ""
		if s.rejected != nil {
			rejected = s.rejected[topic]
		}
		out.row(topic, strings.Join(tables[topic], " "), report.Samples, report.Backlog, lost[topic], strings.Join(causes[topic], " "), rejected)
	}
	return out.close()
}
