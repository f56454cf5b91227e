package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	rig := rigtest.New(t)
	rig.Up("")
	run := func(name string, test func(*testing.T, *rigtest.Rig)) {
		t.Run(name, func(t *testing.T) {
			own := rig.With()
			own.T = t
			test(t, own)
		})
	}

	run("machine temperatures", recordMachine)

	run("a logger's export", func(t *testing.T, rig *rigtest.Rig) {
		rig.Run("sqlbus", "pub", "hobo", rigtest.PublicFile(t, "csv/hobo_u23.csv"))
		rig.Expect("SELECT count(*), count(DISTINCT _time), min(_time), max(_time) FROM hobo", "1000,1000,2017-01-13 09:00:00.000000,2017-02-24 00:00:00.000000")
	})

	run("a sensor network", func(t *testing.T, rig *rigtest.Rig) {
		rig.Run("sqlbus", "pub", "motes", rigtest.PublicFile(t, "csv/wsn_multihop.csv"), "--key", "mote_id")
		rig.Expect("SELECT mote_id, count(*) FROM motes GROUP BY 1 ORDER BY 1", "1,4690\n2,4690\n3,4690\n4,4690")
	})

	run("a bad row", func(t *testing.T, rig *rigtest.Rig) {
		const text = "a,b\n1,2\n3,4\n5\n6,7\n"
		rig.Refuses([]string{"sqlbus", "pub", "cut", rig.File("cut.csv", text)}, "cut.csv: line 4", "nothing was published")
		pipe := rig.Start("sqlbus", "pub", "cut")
		_, err := io.WriteString(pipe.Stdin, text)
		if rig.Must(err); pipe.Wait() == nil || !strings.Contains(pipe.Stderr(), "line 4") || !strings.Contains(pipe.Stderr(), "; 2 rows were recorded") {
			t.Errorf("the pipe said %q", pipe.Stderr())
		}
		rig.Expect("SELECT count(*) FROM cut", "2")
	})

	run("day or month first", func(_ *testing.T, rig *rigtest.Rig) {
		command := []string{"sqlbus", "pub", "days", rig.File("days.csv", "Date;Time;T (\xb0C)\r\n01/02/2024;10:30;21,5\r\n"), "--encoding", "windows-1252"}
		rig.Refuses(command, "line 2", "--time-format dmy or --time-format mdy")
		rig.Run(command[0], append(command[1:], "--time-format", "dmy", "--zone", "+01:00")...)
		rig.Expect("SELECT _time, t FROM days", "2024-02-01 09:30:00.000000,21.5")
	})

	run("a late decimal, a late field and a fault", func(_ *testing.T, rig *rigtest.Rig) {
		rig.Run("sqlbus", "pub", "late", rig.File("late.csv", numberedRows(30000)+"0.5\n"))
		rig.Pipe(`{"n":1}`+"\n"+`{"n":"ERR"}`+"\n"+`{"n":2,"note":"new"}`+"\n", "sqlbus", "pub", "late")
		rig.Expect("SELECT sum(n), max(n), count(*), max(n_text), max(note) FROM late", "450015003.5,30000,30004,ERR,new")
	})

	run("ROS names", func(t *testing.T, rig *rigtest.Rig) {
		pub := rig.Start("sqlbus", "pub", "/imu/data", rig.File("imu.csv", "1706695200,5,0.5\n"), "--columns", "sec,nanosec,x")
		if pub.Output(); pub.Stderr() != "recorded 1 rows\n" {
			t.Errorf("pub said %q", pub.Stderr())
		}
		table := rig.Query("SELECT table_name FROM sqlbus_topics WHERE topic = '/imu/data'")
		rig.Expect("SELECT _time_ns FROM "+table, "1706695200000000005")
		var triggered []*rigtest.Process
		for _, name := range []string{"/imu/data", "rt/imu/data"} {
			if got := rig.Run("sqlbus", "query", "--format", "csv", "--latest", name); !strings.Contains(got, "\n1706695200,5,0.5,") {
				t.Errorf("the latest of %s is %q", name, got)
			}
			p := rig.Start("sqlbus", "query", "--format", "csv", "--on", name, "SELECT max(x) FROM "+table)
			p.Await("\n0.5\n")
			triggered = append(triggered, p)
		}
		rig.Pipe("x\n7.5\n", "sqlbus", "pub", "/imu/data")
		for _, p := range triggered {
			if p.Await("\n7.5\n"); strings.Contains(p.Stderr(), "no topic") {
				t.Errorf("the query said %q", p.Stderr())
			}
		}
	})
}

func TestProgressIsABarOrAFewLines(t *testing.T) {
	shown := func(terminal bool) string {
		var out strings.Builder
		start := time.Now()
		m := &progressMeter{out: &out, terminal: terminal, name: "big.csv", logged: start}
		const size = 1500 // for each pass, at a hundred bytes a second
		for step := range int64(2 * size) {
			m.show(start.Add(time.Duration(step)*10*time.Millisecond), step < size, step%size+1, size)
		}
		return out.String()
	}
	if got := shown(false); got != "checking big.csv: 66%\npublishing big.csv: 33%\n" {
		t.Errorf("a log got %q", got)
	}
	if got := shown(true); !strings.Contains(got, "\rchecking") || !strings.Contains(got, "\rpublishing") || strings.Contains(got, "\n") {
		t.Errorf("a terminal got %q", got)
	}
}
