package store

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

func TestEveryTopicGetsItsOwnTableAndKeepsIt(t *testing.T) {
	f := newFixture(t)
	f.run("CREATE TABLE mine (a INT)")
	long := strings.Repeat("n", 64)
	cases := []struct{ topic, table string }{
		{"select", "select"}, {"42", "42"}, {"Temp", "Temp"}, {"temp", "temp"}, {"temp ", "temp_2"}, {long, long},
		{"rt/imu/data", "rt_imu_data"}, {"rt_imu_data", "rt_imu_data_2"}, {"mine", "mine_2"},
		{"sqlbus_gaps", "topic_sqlbus_gaps"}, {"a`; DROP TABLE mine; -- '?\\", "a_DROP_TABLE_mine"}, {"/", "topic"},
		{long + "1", ""}, {long + "2", ""}, {long + "/", ""}, {"温度", ""}, {"\xff", ""}, {"\xfe", ""},
	}
	for round := 1; round <= 2; round++ {
		for _, c := range cases {
			name := record(f, c.topic, one[int32]{1}).Name
			if c.table != "" && name != c.table {
				t.Errorf("topic %q got table %s, want %s", c.topic, name, c.table)
			}
			f.expect("SELECT count(*) FROM "+schema.Quote(name), fmt.Sprint(round))
		}
	}
	topics, err := f.Topics(t.Context())
	must(t, err)
	if len(topics) != len(cases) || !slices.Contains(topics, TopicTable{Topic: "rt/imu/data", Table: "rt_imu_data"}) {
		t.Errorf("got %v", topics)
	}
	f.expect("SELECT count(*) FROM mine", "0")
}

func TestCollidingTopicsAppearTogether(t *testing.T) {
	f := newFixture(t)
	layout, _ := encode[one[int32]](t)
	var group sync.WaitGroup
	for _, separator := range "/-.:_+" {
		group.Go(func() {
			if _, err := f.Table(t.Context(), "a"+string(separator)+"b", layout); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	f.expect("SELECT count(DISTINCT table_name) FROM sqlbus_topics", "6")
}

func TestUnknownTypeIsStoredRawAndLeavesTheNameFree(t *testing.T) {
	f := newFixture(t)
	f.load(f.table("imu", nil), f.samples([][]byte{{0, '\n', 0xff}}))
	record(f, "imu", one[int32]{3})
	f.expect("SELECT hex(_payload), v FROM imu_raw, imu", "000AFF|3")
}

func TestFieldsComeAndGo(t *testing.T) {
	f := newFixture(t)
	record(f, "t", struct{ A, B int32 }{1, 2})
	record(f, "t", struct{ C, A int32 }{3, 4})
	f.expect("SELECT a, b, c FROM t ORDER BY _seq", "1|2|NULL", "4|NULL|3")
	if columns := f.run("SELECT * FROM t").columns; columns[2].Name != "c" {
		t.Errorf("got %v", columns)
	}
}

func TestColumnWidensWithoutChangingAValue(t *testing.T) {
	f := newFixture(t)
	record(f, "whole", one[uint8]{255})
	record(f, "whole", one[int8]{-1})
	record(f, "whole", one[uint64]{math.MaxUint64})
	record(f, "whole", one[int64]{math.MinInt64})
	f.expect("SELECT v FROM whole ORDER BY _seq", "255", "-1", "18446744073709551615", "-9223372036854775808")

	earlier := record(f, "t", one[int64]{1 << 53})
	record(f, "t", one[float64]{-1.2345678901234568e-300})
	_, payloads := encode(t, one[int64]{7}, one[int64]{1<<53 + 1})
	f.load(earlier, f.samples(payloads))
	record(f, "t", one[string]{"high"})
	record(f, "t", one[float32]{2.5})
	f.expect("SELECT v, _extra FROM t ORDER BY _seq", "9.007199254740992e15|NULL", "-1.2345678901234568e-300|NULL",
		"7|NULL", `NULL|{"v":9007199254740993}`, "high|NULL", "2.5|NULL")
}

func TestIncompatibleLayoutGetsItsOwnTable(t *testing.T) {
	f := newFixture(t)
	for range 2 {
		got := []string{
			record(f, "t", one[int64]{1<<53 + 1}).Name,
			record(f, "t", one[float64]{0.5}).Name,
			record(f, "t", one[[]int32]{}).Name,
			record(f, "t", one[[]byte]{}).Name,
		}
		if want := []string{"t", "t_2", "t_3", "t_4"}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	f.expect("SELECT DISTINCT v FROM t", "9007199254740993")
}

func TestOwnersChangesDoNotStopRecording(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct{ change, table string }{
		{"DO 0", "t"},
		{"DROP TABLE t", "t"},
		{"ALTER TABLE t ADD remark VARCHAR(10), DROP v", "t"},
		{"ALTER TABLE t MODIFY v FLOAT", "t_2"},
		{"ALTER TABLE t_2 DROP _rx_ns", "t_3"},
	} {
		f.run(c.change)
		if got := record(f, "t", one[int32]{1}).Name; got != c.table {
			t.Errorf("after %s: got table %s, want %s", c.change, got, c.table)
		}
	}
}

func TestTroublesomeFieldNamesKeepTheirColumns(t *testing.T) {
	f := newFixture(t)
	long := strings.Repeat("n", 70)
	names := []string{"Temp", "temp", "témp", "_time", "_EXTRA", "DB_ROW_ID", long + "1", long + "2", "order", "a`?' b", "end ", "😀"}
	var fields []types.Field
	var values []byte
	for i, name := range names {
		fields = append(fields, types.Field{Name: name, Type: &types.Type{Kind: types.Uint8}})
		values = append(values, byte(i))
	}
	for range 2 {
		f.load(f.table("t", structOf(t, fields...)), f.samples([][]byte{append([]byte{0, 1, 0, 0}, values...)}))
		slices.Reverse(fields)
		slices.Reverse(values)
	}
	r := f.run("SELECT * FROM t")
	if len(r.rows) != 2 || r.columns[len(names)].Name != "_time" {
		t.Fatalf("got %v", r)
	}
	for _, row := range r.rows {
		if !strings.HasPrefix(row, "0|1|2|3|4|5|6|7|8|9|10|11|2023") {
			t.Errorf("got %s in %v", row, r.columns)
		}
	}
}
