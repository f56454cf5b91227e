package program

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// ChildrenHaveWorked reports whether a living descendant of the program has used some CPU time.
func (p *Process) ChildrenHaveWorked() bool {
	for pid, worked := range p.members() {
		if worked && pid != p.PID() && pid != p.guard.Process.Pid {
			return true
		}
	}
	return false
}

// members lists the living processes of the group, and for each whether it has used a clock tick.
func (p *Process) members() map[int]bool {
	// These count from the first field after the name in /proc/PID/stat.
	const state, group, userTime, systemTime = 0, 2, 11, 12
	found, ours := map[int]bool{}, strconv.Itoa(p.guard.Process.Pid)
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // empty for one that has just gone
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > systemTime && fields[group] == ours && fields[state] != "Z" {
			found[pid] = fields[userTime] != "0" || fields[systemTime] != "0"
		}
	}
	return found
}
