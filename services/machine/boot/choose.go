package boot

import (
	"cmp"
	"errors"
)

// Choose sets the kernel of the next boot, and unless once of all later ones. A new default starts as a candidate,
// since one that does not boot would otherwise be tried for ever. The machine has so many network interfaces.
func Choose(running Current, kernel string, once bool, nics int) error {
	return ChangeEnv(func(e *Env) {
		switch e.expectNICs(nics); {
		case once:
			e.Once = kernel
		case kernel == running.Kernel:
			e.Kernel, e.Once, e.Candidate = kernel, "", ""
		default:
			e.Once, e.Candidate = "", kernel
		}
	})
}

// Adopt makes a running candidate the default.
func Adopt(running Current) error {
	if !running.Candidate {
		return nil
	}
	return ChangeEnv(func(e *Env) { e.Kernel = running.Kernel })
}

// Default is the kernel that the user chose for good.
func (e *Env) Default() string { return cmp.Or(e.Candidate, e.Kernel) }

// Next is the kernel of the next boot that is not an update's trial.
func (e *Env) Next() string { return cmp.Or(e.Once, e.Default()) }

// Repeat has the next boot run the kernel of this one, on the same terms.
func (e *Env) Repeat(running Current) {
	if running.Candidate {
		e.Candidate = running.Kernel
	} else if running.Once || running.Kernel != e.Kernel {
		e.Once = running.Kernel
	}
}

// DropUntried clears what GRUB has passed over, and fails if there was any. Call it as a boot begins.
func DropUntried(running Current) error {
	var untried error
	err := ChangeEnv(func(e *Env) {
		if !running.Probation && cmp.Or(string(e.Trial), e.Once, e.Candidate) != "" {
			e.Trial, e.Once, e.Candidate = "", "", ""
			untried = errors.New("GRUB cannot write to this disk, so it did not try the update or kernel that was chosen")
		}
	})
	return cmp.Or(err, untried)
}
