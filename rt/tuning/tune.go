package tuning

import (
	"errors"
	"io/fs"
	"slices"
)

// Result says what became of a setting.
type Result string

// The results of a change.
const (
	Changed     Result = "changed"
	WouldChange Result = "would change"
	Refused     Result = "refused" // the kernel or the hardware does not offer the value
	Failed      Result = "failed"
	Left        Result = "left" // it takes a reboot or some other step by the user
)

// Change is what happened to those of a check's settings that had one result.
type Change struct {
	Check  string `json:"check"`
	Result Result `json:"result"`
	From   string `json:"from"`
	To     string `json:"to"`
	Why    string `json:"why,omitempty"`
}

// Tune sets what the audit wants and can be set at run time, and lists all that was not yet as wanted.
// It records each original value before it changes it. A setting that fails does not stop the others, and is
// not an error; the error is for a record that cannot be kept.
func (m Machine) Tune(p Plan, dryRun bool) ([]Change, error) {
	var out outcomes
	err := m.withRecord(dryRun, func(rec *record) error {
		rec.forgetEnded(m)
		s := m.survey(p)
		for _, c := range checks {
			if c.goals != nil {
				if err := s.tune(c, rec, &out, dryRun); err != nil {
					return err
				}
			} else if f := c.observe(s); f.State == Fix {
				out.add(c.name, Left, f.Remedy, reading{goal{wanted: f.Wanted}, f.Found})
			}
		}
		return nil
	})
	return out.changes(), err
}

func (s *survey) tune(c check, rec *record, out *outcomes, dryRun bool) error {
	g := c.goals(s)
	readings, denied := s.readGoals(g.list)
	if denied != nil {
		out.add(c.name, Failed, cause(denied), reading{goal{wanted: g.wanted}, "not readable"})
	}
	var open []reading
	for _, r := range readings {
		switch {
		case r.met():
		case r.fixed, slices.Contains(rec.Rounded, r.knob), dryRun && slices.Contains(rec.Refused, r.knob):
			out.add(c.name, Refused, r.whyStuck(), r)
		case dryRun:
			out.add(c.name, WouldChange, "", r)
		default:
			rec.remember(c.name, r)
			open = append(open, r)
		}
	}
	if len(open) == 0 {
		return nil
	}
	if err := s.saveRecord(*rec); err != nil {
		return err
	}
	for _, r := range open {
		// An outright refusal is tried again, since a driver may offer more once its link is up.
		rec.Refused = slices.DeleteFunc(rec.Refused, func(k knob) bool { return k == r.knob })
		switch err := s.set(r.knob, r.wanted); {
		case err == nil:
			out.add(c.name, Changed, "", r)
		case gone(err):
		case r.refuses(err):
			rec.Refused = append(rec.Refused, r.knob)
			if errors.Is(err, errNotKept) {
				rec.Rounded = append(rec.Rounded, r.knob)
			}
			out.add(c.name, Refused, r.whyStuck()+" ("+cause(err)+")", r)
		default:
			out.add(c.name, Failed, cause(err), r)
		}
	}
	if c.makesThreads {
		*s = *s.survey(s.Plan)
	}
	return nil
}

// Undo puts back every value that Tune has changed since the boot. What fails stays on record for another try.
func (m Machine) Undo(dryRun bool) ([]Change, error) {
	var out outcomes
	err := m.withRecord(dryRun, func(rec *record) error {
		var failed []original
		for _, o := range slices.Backward(rec.Originals) {
			found, err := m.get(o.Knob)
			if err == nil && found == o.Value {
				continue
			}
			result := WouldChange
			if err == nil && !dryRun {
				result, err = Changed, m.set(o.Knob, o.Value)
			}
			if r := (reading{goal{wanted: o.Value, label: o.Label}, found}); err == nil {
				out.add(o.Check, result, "", r)
			} else if !gone(err) {
				out.add(o.Check, Failed, cause(err), r)
				failed = slices.Insert(failed, 0, o)
			}
		}
		rec.Originals, rec.Rounded = failed, nil
		return nil
	})
	return out.changes(), err
}

// cause leaves out a file's name, so that a hundred IRQs that fail alike make one line.
func cause(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return err.Error()
}

// outcomes gathers the readings that share a check, a result and a reason.
type outcomes []outcome

type outcome struct {
	Change
	readings []reading
}

func (out *outcomes) add(check string, result Result, why string, r reading) {
	key := Change{Check: check, Result: result, Why: why}
	i := slices.IndexFunc(*out, func(o outcome) bool { return o.Change == key })
	if i < 0 {
		i, *out = len(*out), append(*out, outcome{Change: key})
	}
	(*out)[i].readings = append((*out)[i].readings, r)
}

func (out outcomes) changes() (changes []Change) {
	for _, o := range out {
		o.From, o.To = describe(o.readings, foundValue), describeWanted(o.readings)
		changes = append(changes, o.Change)
	}
	return changes
}
