package main

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
	"github.com/sqlbusrt/sqlbusrt/services/render"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

func TestDoctorFailsForWhatIsToFixAndADryRunListsIt(t *testing.T) {
	r := rigtest.New(t)
	doctor := r.Start("sqlbus", "doctor", "--format", "jsonl", "--interface", "absent0")
	if err := doctor.Wait(); err == nil || !strings.Contains(doctor.Stderr(), "something to fix") {
		t.Errorf("got %v, %q", err, doctor.Stderr())
	}
	var toFix, listed []string
	for line := range strings.Lines(doctor.Stdout()) {
		var f tuning.Finding
		r.Must(json.Unmarshal([]byte(line), &f))
		if f.State == tuning.Fix {
			toFix = append(toFix, f.Check)
		}
	}
	rows, err := csv.NewReader(strings.NewReader(r.Run("sqlbus", "tune", "--dry-run", "--format", "csv", "--interface", "absent0"))).ReadAll()
	r.Must(err)
	for _, row := range rows[1:] {
		if row[1] != string(tuning.Refused) {
			listed = append(listed, row[0])
		}
	}
	if !slices.Contains(toFix, "bus interface") || !slices.Equal(toFix, listed) {
		t.Errorf("to fix: %q\nlisted: %q", toFix, listed)
	}
}

func TestASheetFitsTheTerminalAndLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Each column has its own letter to count.
		cell := func(letter string) string { return rapid.StringMatching("["+letter+",: ]{0,300}").Draw(t, letter) }
		row := []string{cell("A"), cell("B"), cell("C"), cell("É"), cell("Z")}
		var out strings.Builder
		s := doctorSheet
		s.rows = [][]string{row}
		if err := s.print(&out, render.Table); err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(out.String(), "\n") {
			if len([]rune(line)) > sheetWidth {
				t.Fatalf("too wide: %q", line)
			}
		}
		for i, letter := range []string{"A", "B", "C", "É", "Z"} {
			if strings.Count(out.String(), letter) != strings.Count(row[i], letter) {
				t.Fatalf("lost a %s in\n%s", letter, &out)
			}
		}
	})
}
