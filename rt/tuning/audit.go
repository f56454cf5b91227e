package tuning

import "slices"

// State is the verdict of a check.
type State string

// The states of a finding.
const (
	OK            State = "ok"
	Fix           State = "fix"
	Note          State = "note" // it may cost latency, but is a choice or cannot be helped
	NotApplicable State = "n/a"
)

// Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	State  State  `json:"state"`
	Found  string `json:"found"`
	Wanted string `json:"wanted,omitempty"`
	Remedy string `json:"remedy,omitempty"`
}

func (f Finding) unless(good bool, state State, remedy string) Finding {
	if !good {
		f.State, f.Remedy = state, remedy
	}
	return f
}

// Audit returns a finding for every check, always in the same order. It changes nothing and needs no privilege.
func (m Machine) Audit(p Plan) []Finding {
	s := m.survey(p)
	// Without the record, the audit only lacks what Tune has learnt of the kernel's refusals.
	rec, _ := m.readRecord()
	findings := make([]Finding, len(checks))
	for i, c := range checks {
		if c.observe != nil {
			findings[i] = c.observe(s)
		} else {
			findings[i] = m.judge(c.goals(s), rec.Refused)
		}
		findings[i].Check = c.name
	}
	return findings
}

func (m Machine) judge(g goals, refused []knob) Finding {
	readings, denied := m.readGoals(g.list)
	if denied != nil {
		return Finding{State: Note, Found: "not readable", Wanted: g.wanted, Remedy: "run as root to see it"}
	}
	if len(readings) == 0 {
		return Finding{State: NotApplicable, Found: g.absent}
	}
	var open, stuck []reading
	for _, r := range readings {
		switch {
		case r.met():
		case r.fixed || slices.Contains(refused, r.knob):
			stuck = append(stuck, r)
		default:
			open = append(open, r)
		}
	}
	f := Finding{State: OK, Wanted: g.wanted}
	if len(open) > 0 {
		f.State, f.Remedy, readings = Fix, "sqlbus tune", open
	} else if len(stuck) > 0 {
		f.State, f.Remedy, readings = Note, stuck[0].whyStuck(), stuck
	}
	if f.Found = describe(readings, foundValue); f.Wanted == "" {
		f.Wanted = describeWanted(readings)
	}
	return f
}

func (k knob) whyStuck() string {
	if k.Kind == irqFile {
		return "the kernel places these IRQs itself; a disk's fire on an isolated CPU only for I/O begun there"
	}
	return "the driver does not offer the value wanted"
}
