package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

func TestQueriesInTime(t *testing.T) {
	rig := rigtest.New(t)
	rig.Up("[[topic]]\nname = 't'\nvalidity = '1s'\nrollups = ['second']")
	triggered := rig.Start("sqlbus", "query", "--on", "t", "--count", "1", "--format", "csv", "SELECT count(*) AS n FROM t")
	triggered.Await("waiting for the first rows")
	rig.Pipe("time,probe,v\n2020-01-01 00:00:00,7,1.5\n", "sqlbus", "pub", "t", "--key", "probe")
	if got := triggered.Output(); !strings.HasPrefix(got, "n\n") || !strings.Contains(triggered.Stderr(), "publication ") {
		t.Errorf("the triggered query printed %q and %q", got, triggered.Stderr())
	}
	rig.Pipe("time,probe,v\n2019-01-01 00:00:00,8,2.5\n", "sqlbus", "pub", "t")
	for command, want := range map[string][2]string{
		"--every|20ms|--deadline|1m|--count|2|--info|SELECT v FROM t WHERE probe = 7": {`^v,_result,_age_ns,_lag_ns,_late_ns,_expired\n(1.5,\d+,\d{18},\d+,0,true\n){2}$`, "days old, and past its validity"},
		"--latest|t|7":                           {`^time,probe,v,_time\n.*,7,1.5,2020-01-01`, "past its validity"},
		"--deadline|1ms|SELECT SLEEP(0.05) AS s": {`^s\n0\n$`, "late by"},
	} {
		p := rig.Start("sqlbus", append([]string{"query", "--format", "csv"}, strings.Split(command, "|")...)...)
		if got := p.Output(); !regexp.MustCompile(want[0]).MatchString(got) || !strings.Contains(p.Stderr(), want[1]) || strings.Contains(p.Stderr(), "restarted") {
			t.Errorf("%s printed %q and %q", command, got, p.Stderr())
		}
	}
	for command, word := range map[string]string{
		"--class|firm|SELECT 1":                               "needs a deadline",
		"--class|hard|--deadline|1s|SELECT 1":                 "periodic or triggered",
		"--class|strict|SELECT 1":                             "soft, firm or hard",
		"--every|0|SELECT 1":                                  "positive",
		"--every|1us|SELECT 1":                                "1ms",
		"--every|1s|SELECT * FROM missing":                    "doesn't exist",
		"--every|1s|DELETE FROM t":                            "one SELECT",
		"--every|50ms|--class|firm|--count|2|SELECT SLEEP(5)": "2 of 2 results failed",
		"SELECT ?, '?'":                                       "makes 1, and has got 0",
		"--latest|t":                                          "probe",
	} {
		rig.Refuses(append([]string{"sqlbus", "query"}, strings.Split(command, "|")...), word)
	}

	events := rig.Start("sqlbus", "sub", "told", "--count", "1", "--format", "jsonl")
	rig.Eventually("an event at a plain sub", func() bool {
		rig.Run("sqlbus", "sql", `CALL sqlbus_emit('told', '{"a": 1}')`)
		return events.Ended()
	})
	if got := events.Output(); !strings.Contains(got, `"payload":{"a":1}`) {
		t.Errorf("sqlbus sub printed %s", got)
	}
	rolledUp := func(want string) {
		rig.Eventually("the rollup", func() bool {
			p := rig.Start("sqlbus", "query", "--format", "csv", "SELECT v_max, v_avg FROM t_1s WHERE probe = 7")
			return p.Wait() == nil && p.Stdout() == "v_max,v_avg\n"+want+"\n"
		})
	}
	rolledUp("1.5,1.5")
	rig.Pipe("time,probe,v\n2020-01-01 00:00:00,7,ERR\n2020-01-01 00:00:00,7,10.5\n", "sqlbus", "pub", "t", "--key", "probe", "--text", "v")
	rolledUp("10.5,6")
}

func TestADeclaredQueryIsCheckedAtTheStart(t *testing.T) {
	rig := rigtest.New(t)
	rig.File("sqlbus.toml", "[[query.declared]]\nname = 'wipe'\nsql = 'DELETE FROM t'")
	rig.Refuses([]string{"sqlbus", "up"}, `"wipe"`, "one SELECT")
}
