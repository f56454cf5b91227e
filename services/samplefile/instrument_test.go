package samplefile

import (
	"errors"
	"strings"
	"testing"
)

func TestWhatProgramsAndInstrumentsSave(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		refusal string // without the options
		options Options
		want    string
	}{
		"German Excel": {
			"Zeit;Datum;Wärme [°C];OK\r\n10:00;01.02.2024;1.021,5;WAHR\r\n10:01;01.02.2024;#NV;FALSCH\r\n;;;\r\n", "", Options{Zone: "+01:00"},
			"<zeit string, datum time, wärme float64?, ok bool>\n10:00|2024-01-31T23:00:00Z|1021.5|true @2024-02-01T09:00:00Z\n10:01|2024-01-31T23:00:00Z|NULL|false @2024-02-01T09:01:00Z",
		},
		"a code page":          {"T [\xb0C];Ort\r\n1,5;K\xf6ln\r\n", "--encoding windows-1252", Options{Encoding: "windows-1252"}, "<t float64, ort string>\n1.5|Köln"},
		"thousands by a point": {"a;b\n1.234;5\n", "--decimal comma", Options{Decimal: "comma"}, "<a int64, b int64>\n1234|5"},
		"TOA5": {
			`"TOA5","Roof","1234"` + "\n" + `"TIMESTAMP","RECORD","AirT"` + "\n" + `"TS","RN","Deg C"` + "\n" + `"","","Avg"` + "\n" + `"2024-01-31 24:00:00",0,"NAN"` + "\n", "", Options{},
			"<timestamp time, record int64, air_t float64>\n2024-02-01T00:00:00Z|0|NaN @2024-02-01T00:00:00Z",
		},
		"LabVIEW": {
			"LabVIEW Measurement\t\nDate\t2024/01/31\n***End_of_Header***\t\n\t\nSamples\t2\t2\t\nDelta_X\t0,5\t0,5\t\n***End_of_Header***\t\t\t\n" +
				"X_Value\tA\tB\tComment\n0,0\t1,5\t2,5\tgo\n0,5\t1,6\t2,6\n", "", Options{},
			"<x_value float64, a float64, b float64, comment string?>\n0|1.5|2.5|go\n0.5|1.6|2.6|NULL",
		},
		"an oscilloscope's details": {"Model,X5\nSample Interval,4e-10\nTIME,CH1\n-2e-07,0.5\n", "", Options{}, "<time float64, ch1 float64>\n-2e-07|0.5"},
		"an oscilloscope's units":   {"x-axis,1\nsecond,Volt\n-1.0E-03,+12.5E-03\n", "", Options{}, "<x_axis float64, column_1 float64>\n-0.001|0.0125"},
		"details in the header": {
			"X,CH1,Start,Increment\nSequence,Volt,-6e-03,1e-05\n0,0.24\n", "--skip N", Options{Skip: 2, Columns: []string{"n", "ch1"}}, "<n int64, ch1 float64>\n0|0.24",
		},
		"a zone's letters":    {"#,Date-Time (CST)\n1,01/31/2024 10:00:00\n", "--zone", Options{Zone: "-06:00"}, "<number int64, date_time time>\n1|2024-01-31T16:00:00Z @2024-01-31T16:00:00Z"},
		"rows that end early": {"n,v,event\n1,2\n2,3,Logged\n", "--pad", Options{Pad: true}, "<n int64, v int64, event string?>\n1|2|NULL\n2|3|Logged"},
		"ros2 topic echo": {
			"1706695200,5,imu,0.5\n", "--columns", Options{Columns: []string{"sec", "nanosec", "frame", "x"}},
			"<sec int64, nanosec int64, frame string, x float64>\n1706695200|5|imu|0.5 @2024-01-31T10:00:00.000000005Z",
		},
		"sentences":           {"Got 1 of them\nGot 2 of them\n", "holds values", Options{Columns: []string{"line"}}, "<line string>\nGot 1 of them\nGot 2 of them"},
		"pandas":              {",ok\n2024-01-31 10:00:00+00:00,True\n", "", Options{}, "<column_1 time, ok bool>\n2024-01-31T10:00:00Z|true @2024-01-31T10:00:00Z"},
		"words above numbers": {"Parts\nid,name\na,x\nb,y\n1,z\n", "", Options{}, "<id string, name string>\na|x\nb|y\n1|z"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := transcript(fileWith(t, c.text), Options{}); c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
				t.Errorf("without options: got %v, want %s", err, c.refusal)
			}
			expect(t, fileWith(t, c.text), c.options, c.want)
			expect(t, strings.NewReader(c.text), c.options, c.want)
		})
	}
}

func TestWhatASerialPortPrints(t *testing.T) {
	for _, text := range []string{
		"temp,rh\r\n21.5,45\r\n22.5,46\r\n",
		"temp:21.5,rh:45\r\ntemp:22.5,rh:46\r\n",
		"Temp = 21.5 *C RH = 45 %\r\nTemp = 22.5 *C RH = 46 %\r\n",
		"Temp: 21.5°C  RH: 45%\r\nTemp: 22.5°C  RH: 46%\r\n",
		"temp=21.5 rh=45\r\ntemp=22.5 rh=46\r\n",
	} {
		const want = "<temp float64, rh int64>\n21.5|45\n22.5|46"
		for _, greeting := range []string{"", "Booting...\r\nDHT22 ready\r\n"} {
			t.Run(greeting+text, func(t *testing.T) {
				expect(t, fileWith(t, greeting+text), Options{}, want)
				expect(t, &trickle{rest: greeting + text}, Options{}, want)
			})
		}
	}
	expect(t, fileWith(t, "u: 5 mV\nu: 6 V\n"), Options{}, "<u int64?, u_2 int64?>\n5|NULL\nNULL|6")
	expect(t, &trickle{rest: "Serial: 12\na,b\n1,2\n"}, Options{}, "<a int64, b int64>\n1|2")
	if _, err := transcript(fileWith(t, "a:1\na:2\nno sensor\na:3\n"), Options{}); err == nil || !strings.Contains(err.Error(), "line 3") {
		t.Errorf("a line of another kind: %v", err)
	}
}

func TestAPlainlyNamedEpochIsTheSourceTime(t *testing.T) {
	for text, want := range map[string]string{
		"timestamp\n1706695200\n":           "2024-01-31T10:00:00Z",
		"v;Time (s)\n1;1706695200,5\n":      "2024-01-31T10:00:00.5Z",
		"%time\n1706695200000000001\n":      "2024-01-31T10:00:00.000000001Z",
		`{"ts":1706695200123}`:              "2024-01-31T10:00:00.123Z",
		"date,ts\n2024-01-31,1706695200\n":  "2024-01-31T10:00:00Z",
		"serial\n1706695200\n":              "",
		"time\n123456789\n":                 "",
		"time_us\n1706695200\n":             "",
		"timestamp\n20240131100000\n":       "",
		"time [µs]\n1706695200\n":           "",
		"Time (millis)\n1706695200\n":       "",
		"Time (ticks)\n1706695200\n":        "",
		"Time (Unix seconds)\n1706695200\n": "2024-01-31T10:00:00Z",
		"time [µs]\n1706695200000000\n":     "2024-01-31T10:00:00Z",
	} {
		got, err := transcript(fileWith(t, text), Options{})
		if _, got, _ = strings.Cut(got, "@"); got != want || err != nil {
			t.Errorf("%q is at %q, %v", text, got, err)
		}
	}
}

func TestACounterThatLeavesRecentYearsIsNoSourceTime(t *testing.T) {
	const text = "t\n1000000000\n1500000000\n4000000000\n"
	if _, err := transcript(fileWith(t, text), Options{}); err == nil || !strings.Contains(err.Error(), `line 4: "4000000000" in column t would be in the year 2096`) {
		t.Errorf("got %v", err)
	}
	if got, err := transcript(fileWith(t, text), Options{Time: "t"}); err != nil || !strings.Contains(got, "@2096-") {
		t.Errorf("with --time: got %s, %v", got, err)
	}
}

func TestNoGuessTakesRowsFromAPlainTable(t *testing.T) {
	for text, want := range map[string]string{
		"host\ndb:5432\ndb:5433\n":                    "<host string>\ndb:5432\ndb:5433",
		"src,dst\ndb:5432,web:80\ndb:5433,web:81\n":   "<src string, dst string>\ndb:5432|web:80\ndb:5433|web:81",
		"image,state\npg:15,up\npg:16,down\n":         "<image string, state string>\npg:15|up\npg:16|down",
		"when;what\nMon 10:30;a\nMon 11:30;b\n":       "<when string, what string>\nMon 10:30|a\nMon 11:30|b",
		"sensor,value\nA,-\nB,3\n":                    "<sensor string, value int64?>\nA|NULL\nB|3",
		"a,b,c\nx,y,z\nDate,p,q\n1,2,3\n":             "<a string, b string, c string>\nx|y|z\nDate|p|q\n1|2|3",
		"id,kind,unit\nA1,temp,C\nA2,volt,V\n3,5,6\n": "<id string, kind string, unit string>\nA1|temp|C\nA2|volt|V\n3|5|6",
		"id,a\nA1,1\nB1,NA\nC,\n7,1\n":                "<id string, a int64?>\nA1|1\nB1|NULL\nC|NULL\n7|1",
	} {
		expect(t, fileWith(t, text), Options{}, want)
	}
	expect(t, &trickle{rest: "src,dst\ndb:1,web:2\ndb:3,web:4\n"}, Options{}, "<src string, dst string>\ndb:1|web:2\ndb:3|web:4")
	expect(t, fileWith(t, "date,note\nunknown,a\n2024-01-31,b\n"), Options{Time: "none"}, "<date string, note string>\nunknown|a\n2024-01-31|b")
}

func TestTheRestOfAValueIsNoUnit(t *testing.T) {
	for _, value := range []string{"0x1F", "0xFF", "1h30m", "3V3", "1,ok"} {
		if _, err := transcript(fileWith(t, "a=1\na=2\na="+value+"\n"), Options{}); err == nil || !strings.Contains(err.Error(), "line 3") {
			t.Errorf("%s: got %v", value, err)
		}
	}
	expect(t, fileWith(t, "Ready\na=1\na=2\n"), Options{Skip: 1}, "<a int64>\n1\n2")
	expect(t, fileWith(t, "Ready\na=1 m/s^2 pm=2ug/m3\na=3 m/s^2 pm=4ug/m3\n"), Options{}, "<a int64, pm int64>\n1|2\n3|4")
}

func TestTextAmongNumbersIsSetAside(t *testing.T) {
	for text, want := range map[string]string{
		"v,v_text\n1.5,a\nERR,b\nN/A,c\n": "<v float64?, v_text string, v_text_2 string?>\n1.5|a|NULL\nNULL|b|ERR\nNULL|c|NULL",
		"v,w\n1,2\n#DIV/0!,3\n":           "<v int64?, w int64, v_text string?>\n1|2|NULL\nNULL|3|#DIV/0!",
		"v\n1\n#VALUE!\n#VALUE!\n":        "<v int64?, v_text string?>\n1|NULL\nNULL|#VALUE!\nNULL|#VALUE!",
		"n,v\n1,ERR\n":                    "<n int64, v int64?, v_text string?>\n1|NULL|ERR",
		"n,v\n1,N/A\n":                    "<n int64, v int64?>\n1|NULL",
		"n,v\n1,ERR\n2,OK\n":              "<n int64, v string>\n1|ERR\n2|OK",
		"n,v\n1,1\n2,low\n3,high\n":       "<n int64, v string>\n1|1\n2|low\n3|high",
		"{\"v\":1}\n{\"v\":\"2\"}\n":      "<v int64?, v_text string?>\n1|NULL\nNULL|2",
	} {
		expect(t, fileWith(t, text), Options{}, want)
	}
	const text = "v\n1\n2\nA3\n"
	expect(t, fileWith(t, text), Options{Texts: []string{"v"}}, "<v string>\n1\n2\nA3")
	expect(t, fileWith(t, text), Options{Keys: []string{"v"}}, "<v string key>\n1\n2\nA3")
	expect(t, &trickle{rest: "v\n1.5\ntimeout\ntimeout\n2\n"}, Options{},
		"<v float64>\n1.5\n<v float64?, v_text string?>\nNULL|timeout\nNULL|timeout\n2|NULL")
}

func TestProgressCoversBothPassesAndCanEndThem(t *testing.T) {
	text := "v\n" + strings.Repeat("1\n", 200000)
	reports, reached := map[bool]int{}, map[bool]int64{}
	_, err := transcript(fileWith(t, text), Options{Progress: func(checking bool, done, size int64) error {
		if reports[checking]++; done <= reached[checking] || size != int64(len(text)) {
			t.Errorf("%d of %d bytes, after %d", done, size, reached[checking])
		}
		reached[checking] = done
		return nil
	}})
	if err != nil || min(reports[true], reports[false]) < 3 || min(reached[true], reached[false]) != int64(len(text)) {
		t.Errorf("%v reports up to %v, and %v", reports, reached, err)
	}
	stopped := errors.New("interrupted")
	if _, err := NewReader(fileWith(t, text), "samples", Options{Progress: func(bool, int64, int64) error { return stopped }}); !errors.Is(err, stopped) {
		t.Errorf("got %v", err)
	}
}
