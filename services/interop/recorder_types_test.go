package interop

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt"
)

// row is the text of each column, with none for NULL.
type row map[string]string

func (r row) with(others ...row) row {
	all := maps.Clone(r)
	for _, other := range others {
		maps.Copy(all, other)
	}
	return all
}

// expectRows waits for the rows of a table, and checks every column that comes from a field, and _extra.
func (s site) expectRows(table string, want ...row) {
	s.Helper()
	s.awaitAnswer("SELECT count(*) FROM "+table, fmt.Sprint(len(want)))
	i := 0
	s.recorder.Must(s.query("SELECT * FROM "+table+" ORDER BY _seq", func(columns []sqlbusrt.Column, cells [][]byte) {
		got := row{}
		for j, column := range columns {
			if column.Name == "_extra" || !strings.HasPrefix(column.Name, "_") {
				got[column.Name] = string(cells[j])
			}
		}
		for _, column := range slices.Sorted(maps.Keys(got.with(want[i]))) {
			if got[column] != want[i][column] {
				s.Errorf("row %d of %s has %s = %q, want %q", i+1, table, column, got[column], want[i][column])
			}
		}
		i++
	}))
}

// The values are those of makeRich in testdata.
func (s site) richType() {
	writer := s.matchedWriter("rich", "type=Rich")
	writer.write(sample{7, 1, 0}, sample{7, 3, 0})
	rich := row{
		"id": "7", "flag": "1", "letter": "q", "u8": "255", "i8": "-128", "i16": "-32768", "u16": "65535",
		"i32": "-2147483648", "u32": "4294967295", "i64": "-9223372036854775808", "u64": "18446744073709551615",
		"f32": "0.1", "f64": "-0.00000025", "text": "grüße", "bounded": "eight ch", "mode": "BROKEN", "origin_x": "1.5", "origin_y": "-2.5",
		"triple_0": "0.5", "triple_1": "1.5", "triple_2": "2.5", "grid_0_0": "1", "grid_0_1": "2", "grid_1_0": "3", "grid_1_1": "4",
		"bytes": "\x00\x01\xff", "numbers": "[1,-2,3]", "words": `["one",""]`, "path": `[{"x":1,"y":2},{"x":3,"y":4.5}]`,
	}
	var optional row
	if s.stack == fastDDS {
		s.awaitAnswer("SELECT count(*) FROM rich_raw", "2")
		s.recorder.Run("sqlbus", "types", "add", "testdata/fastdds_types.idl", "testdata/simple.idl")
		rich = rich.with(row{"wide_letter": "Ω", "wide": "grüße 世界", "last": "77"})
	} else {
		rich = rich.with(row{"version_release": "3", "version_label": "beta", "limits_low": "-4", "limits_high": "99.5"})
		// Its compiler describes an int8 as a char, and this one is no UTF-8.
		rich = rich.with(row{"i8": "", "_extra": `{"i8":{"hex":"80"}}`})
		optional = row{"maybe": "42", "somewhere_x": "7", "somewhere_y": "8"}
	}
	writer.write(sample{7, 8, 0})
	s.expectRows("rich",
		rich.with(optional, row{"reading": "1", "reading_whole": "-7"}),
		rich.with(optional, row{"reading": "3", "reading_text": "high"}),
		rich.with(row{"reading": "8", "reading_place_x": "5", "reading_place_y": "6"}))
	s.awaitAnswer("SELECT table_name FROM sqlbus_topics WHERE topic = 'rich'", "rich")
}

func (s site) mutableType() {
	s.matchedWriter("changing", "type=Changing").write(series(7, 1, 2)...)
	changing := row{
		"text": "grüße", "serial": "7", "u8": "255", "f64": "-0.00000025", "numbers": "[1,-2,3]", "doubles": "[0.5,-1.5]",
		"words": `["one",""]`, "version_release": "3", "version_label": "beta", "hashed": "-9",
	}
	s.expectRows("changing", changing.with(row{"maybe": "42"}), changing)
}

// No file of this type is ever added.
func (s site) rosImu() {
	s.matchedWriter("rt/imu/data", "type=Imu").write(sample{count: 1})
	imu := row{
		"header_stamp_sec": "1700000001", "header_stamp_nanosec": "123456789", "header_frame_id": "imu_link",
		"orientation_x": "0.1", "orientation_y": "0.2", "orientation_z": "0.3", "orientation_w": "0.9",
		"angular_velocity_x": "1.5", "angular_velocity_y": "2.5", "angular_velocity_z": "3.5",
		"linear_acceleration_x": "-0.25", "linear_acceleration_y": "0.5", "linear_acceleration_z": "9.81",
	}
	for _, field := range []string{"orientation", "angular_velocity", "linear_acceleration"} {
		for i := range 9 {
			imu[fmt.Sprint(field, "_covariance_", i)] = "0"
		}
	}
	s.expectRows("imu_data", imu.with(row{"linear_acceleration_covariance_8": "0.04"}))
	s.expect("SELECT _time_ns FROM imu_data", "1700000001123456789")
}

func (s site) ddsperf() {
	s.sensors.Start("ddsperf", "-D120", "-T", "S256", "pub", "100Hz")
	s.awaitAnswer("SELECT count(*) > 20, max(seq) - min(seq) + 1 - count(*), max(keyval) FROM DDSPerfRDataS256", "1,0,0")
	// Sixteen structs of 16 octets and three numbers, then three numbers, and the six columns of every table.
	s.recorder.Must(s.query("SELECT * FROM DDSPerfRDataS256 LIMIT 1", func(columns []sqlbusrt.Column, _ [][]byte) {
		if want := 16*19 + 3 + 6; len(columns) != want {
			s.Errorf("the table has %d columns, want %d", len(columns), want)
		}
	}))
}
