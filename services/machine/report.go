package machine

import (
	"encoding/json"
	"os"
)

const reportFile = runFolder + "/setup.json"

// Report is what Setup found and did.
type Report struct {
	Problems []string
	// Restarting means that the machine reboots to change its isolated CPUs.
	Restarting  bool
	Recording   bool // the recorder's services were started
	NoSerial    bool
	Fingerprint string
	SSHKeys     int
}

func (r *Report) save() error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return writeFile(reportFile, text, 0o600)
}

// ReadReport fails with fs.ErrNotExist until Setup has ended.
func ReadReport() (r Report, err error) {
	text, err := os.ReadFile(reportFile)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	return r, err
}
