package samplefile

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
)

func TestAPipeIsNotReadPastTheRow(t *testing.T) {
	for _, text := range []string{"a\n1\n2\n", "Rig 4\r\na;b\r\n-;mV\r\n1;2\r\n3;4\r\n", "{\"a\":1}\n{\"a\":2}\n"} {
		pipe := &trickle{rest: text}
		r, err := NewReader(pipe, "pipe", Options{})
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if row, err := r.Next(); err != nil || row.Line != pipe.given {
				t.Errorf("%q: got line %d and %v after %d lines", text, row.Line, err, pipe.given)
			}
		}
	}
}

func TestAPipeWidensItsType(t *testing.T) {
	expect(t, &trickle{rest: "a,b\n1,2\n3,4\n1.5,2\n2,\n007,1\n8,1\n"}, Options{}, strings.Join([]string{
		"<a int64, b int64>", "1|2", "3|4",
		"<a float64, b int64>", "1.5|2",
		"<a float64, b int64?>", "2|NULL",
		"<a string, b int64?>", "007|1", "8|1",
	}, "\n"))
	expect(t, &trickle{rest: "{\"a\":1}\n{\"b\":true,\"a\":2}\n"}, Options{}, "<a int64>\n1\n<a int64, b bool?>\n2|true")
}

func TestAPipeInfersFromWhatHasArrived(t *testing.T) {
	text := "v\n" + strings.Repeat("1\n", 10000) + "1.5\n"
	expect(t, strings.NewReader(text), Options{}, "<v float64>\n"+strings.TrimSpace(text[2:]))
}

func TestAPipeGivesTheRowsBeforeABadOne(t *testing.T) {
	got, err := transcript(strings.NewReader("a,b\n1,2\n3\n4,5\n"), Options{})
	if got != "<a int64, b int64>\n1|2" || err == nil || !strings.Contains(err.Error(), "line 3") {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestEveryRowOfAnyTextFitsItsType(t *testing.T) {
	pieces := strings.Split("a|b|1|007|2.5|1,234|-|NA|true|01/02/24|2024-01-31|10:00| |,|,|;|\t|\n|\n|\n|\r|\"|#|°C|{|}|{\"a\":|,\"b\":|null|[1]", "|")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "text"), "")
		text = rapid.SampledFrom([]string{"", "a\n", "a;b\n", "{\"a\":1}\n"}).Draw(t, "top") + text
		r, err := NewReader(&trickle{rest: text}, "pipe", Options{})
		for err == nil {
			var row Row
			if row, err = r.Next(); err != nil {
				break
			}
			layout, err := cdr.Flatten(row.Type)
			if err == nil {
				_, err = layout.Append(nil, row.Values)
			}
			if err != nil {
				t.Fatalf("%q: line %d: %v", text, row.Line, err)
			}
		}
		if strings.Contains(err.Error(), "when the file was checked") {
			t.Fatalf("%q: %v", text, err)
		}
	})
}
