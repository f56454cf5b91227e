package samplefile

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestSavedFormsEqualTheCleanFile(t *testing.T) {
	const (
		clean = "time,mote_id,celsius\n2024-01-31 10:00:00,1,21.5\n2024-01-31 22:00:00,2,-1234.25\n"
		want  = "<time time, mote_id int64, celsius float64>\n" +
			"2024-01-31T10:00:00Z|1|21.5 @2024-01-31T10:00:00Z\n2024-01-31T22:00:00Z|2|-1234.25 @2024-01-31T22:00:00Z"
	)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":             clean,
		"BOM and CRLF":      "\uFEFF" + with("\n", "\r\n"),
		"UTF-16":            utf16,
		"CR":                with("\n", "\r"),
		"no last line end":  strings.TrimSpace(clean),
		"tabs":              with(",", "\t"),
		"bars":              with(",", "|"),
		"aligned by spaces": with(",", "   "),
		"spaced commas":     with(",", " , "),
		"decimal commas":    with(",", ";", "1234.", "1.234,", ".", ","),
		"thousands":         with("-1234.25", `"−1,234.25"`),
		"separator line":    "sep=;\n" + with(",", ";"),
		"title":             "Rig 4, run 2\n\n" + clean,
		"padded title":      "Rig 4,,\nSerial,1234,\n,,\n" + clean,
		"group names":       "When,,What\n" + clean,
		"comments":          "# a \"rig\n" + with("21.5\n", "21.5\n# paused, for, lunch\n#resumed\n"),
		"header in comment": "# " + clean,
		"empty rows":        with("\n", "\n,,\n  \n"),
		"last separator":    with("\n", ",\n"),
		"units in header":   with("time", "Time [UTC]", "mote_id", "MoteID", "celsius", "Celsius (°C)"),
		"row of units":      with("celsius\n", "celsius\n,-,°C\n"),
		"repeated header":   with("21.5\n", "21.5\ntime,mote_id,celsius\n"),
		"day first":         with("2024-01-31", "31/01/2024"),
		"month first":       with("2024-01-31", "1/31/24", "10:00:00", "10:00 AM", "22:00:00", "10:00:00 pm"),
		"dotted":            with("2024-01-31", "31.01.24"),
		"month by name":     with("2024-01-31", "31-Jan-2024"),
		"offsets":           with(" 10:00:00", "T15:30:00+05:30", " 22:00:00", "T17:00:00.000-0500"),
		"zone in header":    with("time", `"Time, GMT+01:00"`, "10:00", "11:00", "22:00", "23:00"),
		"JSON Lines": `{"time":"2024-01-31T10:00:00Z","mote":{"id":1},"celsius":2.15e1}` + "\n\n" +
			` { "celsius" : -1234.25, "mote": {"id": 2}, "time": "2024-01-31 22:00" } `,
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, fileWith(t, text), Options{}, want)
			expect(t, strings.NewReader(text), Options{}, want)
		})
	}
}

func TestColumnsKeepTheirValues(t *testing.T) {
	for _, c := range []struct{ cells, kind, want string }{
		{"1 -2 +3", "int64", "1 -2 3"},
		{"1 18446744073709551615", "uint64", "1 18446744073709551615"},
		{"-1 18446744073709551615", "string", ""},
		{"1 99999999999999999999", "string", ""},
		{"12 007", "string", ""},
		{"1 2.5 NaN -inf", "float64", "1 2.5 NaN -Infinity"},
		{"0.5 9007199254740993", "string", ""},
		{"1.5 1e999", "string", ""},
		{"1.5 1e-999", "string", ""},
		{"1 0x10 1_000", "string", ""},
		{"1,5 1.234", "float64", "1.5 1234"},
		{"1,5 2.5", "string", ""},
		{"192.168.100.200 192.168.100.201", "string", ""},
		{"1.2.24 1.3.24", "string", ""},
		{"TRUE false", "bool", "true false"},
		{"true 1", "string", ""},
		{"n/a 2 NULL", "int64?", "NULL 2 NULL"},
		{"NA ZA", "string", ""},
	} {
		text, want := "id;v\n", "<id string, v "+c.kind+">"
		if c.want == "" {
			c.want = c.cells
		}
		for i, cell := range strings.Fields(c.cells) {
			text += "#x;" + cell + "\n"
			want += "\n#x|" + strings.Fields(c.want)[i]
		}
		expect(t, fileWith(t, text), Options{}, want)
	}
}

func TestShapes(t *testing.T) {
	for _, c := range []struct {
		text    string
		options Options
		want    string
	}{
		{"", Options{Keys: []string{"a"}}, ""},
		{"a,b\n", Options{}, ""},
		{"Wind speed\n1,5\n2\n", Options{}, "<wind_speed float64>\n1.5\n2"},
		{"full name\nJo Bloggs\n", Options{}, "<full_name string>\nJo Bloggs"},
		{"a,b\nx,\"1\n\n# \"\"2\"\"\"\n", Options{}, "<a string, b string>\nx|1\n\n# \"2\""},
		{"a,b\n1,\n", Options{}, "<a int64, b int64?>\n1|NULL"},
		{"a,b\n\"1,5\",2.5\n", Options{}, "<a string, b float64>\n1,5|2.5"},
		{",T (C),T (F),pH,_seq,a,A,400\n1,2,3,4,5,6,7,8\n", Options{},
			"<column_1 int64, t_c int64, t_f int64, ph int64, seq int64, a int64, a_2 int64, column_400 int64>\n1|2|3|4|5|6|7|8"},
		{"Mote ID,v\n1,2\n", Options{Keys: []string{"Mote ID"}}, "<mote_id int64 key, v int64>\n1|2"},
		{"a;b\n1,234;2,5\n", Options{}, "<a float64, b float64>\n1.234|2.5"},
		{"a;b\n1,234;2\n", Options{Decimal: "point"}, "<a int64, b int64>\n1234|2"},
		{"Site,Oslo\nSerial,12\nt,v\n2024-01-31,1\n", Options{Time: "none"}, "<t time, v int64>\n2024-01-31T00:00:00Z|1"},
		{"d\n01/02/2024\n", Options{TimeFormat: "dmy"}, "<d time>\n2024-02-01T00:00:00Z @2024-02-01T00:00:00Z"},
		{"date,time\n2024-01-31,09:30:00.5\n", Options{}, "<date time, time string>\n2024-01-31T00:00:00Z|09:30:00.5 @2024-01-31T09:30:00.5Z"},
		{"t\n1700000000.123456789\n", Options{Time: "t"}, "<t float64>\n1700000000.1234567 @2023-11-14T22:13:20.123456789Z"},
		{"t\n1700000000123\n1700000000123456789\n", Options{Time: "t"},
			"<t int64>\n1700000000123 @2023-11-14T22:13:20.123Z\n1700000000123456789 @2023-11-14T22:13:20.123456789Z"},
		{"t\n1.5e3\n", Options{Time: "t", TimeFormat: "ms"}, "<t float64>\n1500 @1970-01-01T00:00:01.5Z"},
		{`{"a":"1","b":""}` + "\n" + `{"a":"\u00e9","c":[1, {"d":2}],"e":NaN}`, Options{},
			"<a string, b string?, c string?, e float64?>\n1||NULL|NULL\né|NULL|[1,{\"d\":2}]|NaN"},
	} {
		expect(t, fileWith(t, c.text), c.options, c.want)
	}
}

func TestBadFilesAreRefusedBeforeTheirFirstRow(t *testing.T) {
	late := "t,v\n" + strings.Repeat("2024-01-31 10:00,1\n", 20000)
	for _, c := range []struct {
		text    string
		options Options
		want    string
	}{
		{late + "2024-01-31 10:0", Options{}, `samples: line 20002: "2024-01-31 10:0" has 1 cells, but the header on line 1 has 2`},
		{late + "2024-02-30 10:00,1\n", Options{}, `line 20002: "2024-02-30 10:00" in column t is not a time`},
		{late + "1969-07-20 20:17,1\n", Options{}, "line 20002: the source time 1969-07-20T20:17:00Z is outside"},
		{"t\n-1.5e3\n", Options{Time: "t", TimeFormat: "ms"}, "line 2: the source time 1969-12-31T23:59:58Z is outside"},
		{late + ",1\n", Options{}, "line 20002: the time column t is empty"},
		{late + "Total,20000\n", Options{}, `line 20002: "Total" starts a summary`},
		{"t\n2024-01-31 10:00 CST\n", Options{}, `line 2: "2024-01-31 10:00 CST" in column t is not a time`},
		{"t\n01/02/2024\n", Options{}, "which the month; pass --time-format dmy or --time-format mdy"},
		{"t\n45352.5\n", Options{Time: "t"}, "name its unit with --time-format"},
		{"a;b\n1,234;2\n", Options{}, `line 2: "1,234" in column a could have decimals or thousands; pass --decimal`},
		{"a,b\n1,5,2,5\n", Options{}, `line 2: "1,5,2,5" has 4 cells`},
		{"a,b\n1,\"x\n2,y\n", Options{}, "line 2: a quote is stray or never closed"},
		{"1,2\n3,4\n", Options{}, `line 1: "1,2" holds values, not column names`},
		{"x,2\ny,4\n", Options{}, `line 1: "x,2" holds values`},
		{"addr=0x1F\naddr=0x20\n", Options{}, `line 1: "addr=0x1F" holds values`},
		{"Title\n1,2,3\n", Options{}, `line 2: "1,2,3" holds values`},
		{"a,\xb0C\n1,2\n", Options{}, `line 1: "a,\xb0C" is not UTF-8`},
		{"a,b\n1,2\n,3\n", Options{Keys: []string{"a"}}, "line 3: the key column a is empty"},
		{"a,b\n1,2\n", Options{Keys: []string{"c"}}, "--key c: there is no such column; the columns are a, b"},
		{"a\n1\n", Options{Decimal: "dot"}, "--decimal dot: it must be point or comma"},
		{`[{"a":1}]`, Options{}, "jq -c '.[]'"},
		{`{"a":1}` + "\n" + `{"a":x}`, Options{}, "line 2"},
		{`{"a":1,"a":2}`, Options{}, `it has "a" twice`},
	} {
		if _, err := NewReader(fileWith(t, c.text), "samples", c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestALateDecimalWidensTheFirstRow(t *testing.T) {
	text := "v\n" + strings.Repeat("1\n", 100000) + "1.5\n"
	expect(t, fileWith(t, text), Options{}, "<v float64>\n"+strings.TrimSpace(text[2:]))
}

func TestTextAmongNumbersIsReported(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	for cell, want := range map[string]string{"#DIV/0!": "value=#DIV/0! beside=v_text\n", "007": "value=007\n"} {
		var log bytes.Buffer
		slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
		_, err := transcript(fileWith(t, "site,v\nOslo,1\nRome,"+cell+"\n"), Options{})
		if got := log.String(); err != nil || strings.Count(got, "\n") != 1 || !strings.HasSuffix(got, "line=3 column=v "+want) {
			t.Errorf("logged %q, and ended with %v", got, err)
		}
	}
}
