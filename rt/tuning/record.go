package tuning

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	recordDir  = "/run/sqlbus-tune"
	recordFile = recordDir + "/originals.json"
)

// record is what Tune has to remember until the next boot.
type record struct {
	// Boot guards against a /run that outlives the boot.
	Boot string `json:"boot"`
	// Originals are in the order in which they were first changed.
	Originals []original `json:"originals"`
	// Refused are the knobs that would not take their value, for which the audit should not send anyone to Tune.
	Refused []knob `json:"refused"`
	// Rounded are those among them that took it and kept another. Setting one can restart the link, which on the
	// appliance starts the next run, so they are not tried again.
	Rounded []knob `json:"rounded"`
}

type original struct {
	Check string `json:"check"`
	Label string `json:"label,omitempty"`
	Knob  knob   `json:"knob"`
	Value string `json:"value"`
}

func (m Machine) readRecord() (record, error) {
	fresh := record{Boot: m.text("/proc/sys/kernel/random/boot_id")}
	var rec record
	text, err := m.read(recordFile)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, nil
	} else if err != nil {
		return fresh, err
	}
	err = json.Unmarshal([]byte(text), &rec)
	if err != nil || slices.ContainsFunc(rec.Originals, func(o original) bool { return accesses[o.Knob.Kind].get == nil }) {
		return fresh, fmt.Errorf("%s is damaged or from another version; reboot, or remove it to give up the original values", recordFile)
	}
	if rec.Boot != fresh.Boot {
		return fresh, nil
	}
	return rec, nil
}

func (m Machine) saveRecord(rec record) error {
	text, err := json.MarshalIndent(rec, "", "\t")
	draft := m.path(recordFile + ".new")
	if err == nil {
		err = os.WriteFile(draft, text, 0o644)
	}
	if err == nil {
		err = os.Rename(draft, m.path(recordFile))
	}
	if err != nil {
		return fmt.Errorf("record the original values: %w", err)
	}
	return nil
}

// withRecord runs f while no other run can change the machine. A dry run takes no lock, and so makes no file.
func (m Machine) withRecord(dryRun bool, f func(*record) error) error {
	if !dryRun {
		lock, err := m.lock()
		if errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("tuning needs root, though a dry run does not: %w", err)
		} else if err != nil {
			return err
		}
		defer lock.Close()
	}
	rec, err := m.readRecord()
	if err != nil {
		return err
	}
	if err = f(&rec); err != nil || dryRun {
		return err
	}
	return m.saveRecord(rec)
}

// lock uses a file that only its owner can open, so that no other user can hold up the boot.
func (m Machine) lock() (*os.File, error) {
	if err := os.MkdirAll(m.path(recordDir), 0o755); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(m.path(recordDir+"/lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// remember keeps the first value that it is given for a knob.
func (rec *record) remember(check string, r reading) {
	if !slices.ContainsFunc(rec.Originals, func(o original) bool { return o.Knob == r.knob }) {
		rec.Originals = append(rec.Originals, original{check, r.label, r.knob, r.found})
	}
}

// forgetEnded drops threads that are gone, since a NIC gets new ones whenever it comes up.
func (rec *record) forgetEnded(m Machine) {
	rec.Originals = slices.DeleteFunc(rec.Originals, func(o original) bool {
		_, err := m.living(o.Knob.Thread)
		return o.Knob.Thread.PID != 0 && gone(err)
	})
}
