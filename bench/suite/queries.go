package suite

import (
	"fmt"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/rig"
	"github.com/sqlbusrt/sqlbusrt/bench/role"
	"github.com/sqlbusrt/sqlbusrt/configs"
)

// The scheduler needs some seconds to find its concurrency.
const schedulingRound = 5 * time.Second

// local is a client on the machine under test, which can reach the database itself.
func local(peer, role string) contestant {
	return contestant{peer: peer, recorder: true, settings: rig.Settings{}, ends: []end{{role, nearSpare, false}}}
}

// pooled is the same client, going straight to the database.
func pooled(peer, role string, connections int) contestant {
	c := local(peer, role)
	c.pool = connections
	return c
}

// onAndOff is ours, and then ours without each of the mechanisms.
func onAndOff(role string, mechanisms ...string) []contestant {
	contestants := []contestant{local("", role)}
	for _, mechanism := range mechanisms {
		c := local("without-"+mechanism, role)
		c.settings = rig.Settings{"query": rig.Settings{"without": []string{mechanism}}}
		contestants = append(contestants, c)
	}
	return contestants
}

func overloadContestants() []contestant {
	contestants := onAndOff("offerer", configs.MechanismEDF, configs.MechanismAdmission, configs.MechanismAdaptation)
	for _, connections := range []int{2, 8, 32, 128} {
		contestants = append(contestants, pooled(fmt.Sprint("pool-", connections), "offerer", connections))
	}
	return contestants
}

func upkeepContestants() []contestant {
	contestants := onAndOff("offerer", configs.MechanismUpkeep)
	for i := range contestants {
		c := &contestants[i]
		c.ends = append(c.ends, end{"feeder", nearAny, true})
		c.settings["topic"] = []rig.Settings{{"name": role.Fed, "keep_for": "1s", "rollups": []string{configs.RollupSecond}}}
	}
	return contestants
}

func viewContestants() (contestants []contestant) {
	for _, variant := range []struct {
		peer    string
		without []string
	}{{"", []string{}}, {"always-at-once", []string{configs.MechanismOnDemand}}, {"always-on-demand", []string{configs.MechanismAtOnce}}, {"no-view", []string{}}} {
		var declared []rig.Settings
		for _, name := range []string{role.OftenRead, role.OftenUpdated} {
			declared = append(declared, rig.Settings{"name": name, "sql": fmt.Sprintf(role.ViewSQL, name), "view": variant.peer != "no-view"})
		}
		c := local(variant.peer, "viewer")
		c.settings = rig.Settings{"query": rig.Settings{"without": variant.without, "declared": declared}}
		contestants = append(contestants, c)
	}
	return contestants
}

var querySuites = []Suite{
	{"shared", "100 clients on one periodic query", []race{
		{name: "shared", rate: 10, priority: streamPriority, contestants: []contestant{local("", "sharers")}},
	}},
	{"event", "from a sample, through a trigger, to a subscriber", []race{
		{name: "event", rate: 40, priority: sensorPriority, contestants: []contestant{local("", "listener"), local("commit", "committer")}},
	}},
	{"deadline", "how soon a firm deadline of 100 ms stops a statement", []race{
		{name: "deadline", rate: 5, priority: sensorPriority, fixedRate: true, contestants: []contestant{recorded("sleeper")}},
	}},
	{"overload", "answers on time at twice the capacity, and what each mechanism adds", []race{
		{name: "overload", priority: collectorPriority, round: schedulingRound, contestants: overloadContestants()},
		{name: "overload/crowded", priority: collectorPriority, round: schedulingRound, contestants: onAndOff("crowd", configs.MechanismPreemption)},
		{name: "overload/grouping", priority: collectorPriority, round: schedulingRound, contestants: onAndOff("grouper", configs.MechanismMemory)},
		{name: "overload/upkeep", priority: collectorPriority, round: schedulingRound, contestants: upkeepContestants()},
	}},
	{"freshness", "a greatest age, the latest sample, and views", []race{
		{name: "freshness/max-age", rate: 40, priority: sensorPriority, contestants: []contestant{local("", "fresh-asker"), local("any-age", "hasty-asker")}},
		{name: "freshness/latest", rate: 100, priority: sensorPriority, answered: true, contestants: []contestant{local("", "latest"), local("sql", "latest-by-sql")}},
		{name: "freshness/view", rate: 25, priority: sensorPriority, fixedRate: true, round: schedulingRound, contestants: viewContestants()},
	}},
	{"stream", "answers of a million rows, and what goes on beside them", []race{
		{name: "stream", priority: streamPriority, round: schedulingRound, contestants: []contestant{
			{recorder: true, ends: []end{{"streamer", nearAny, false}, {"beside-stream", far, false}}},
		}},
		{name: "stream/alter", rate: 4, priority: streamPriority, fixedRate: true, contestants: []contestant{local("", "alterer")}},
	}},
}
