package tuning

import "slices"

// Plan says what the machine is to run.
type Plan struct {
	// Interface is the bus's network interface, or empty.
	Interface string
	// Dir is the state folder, as an absolute path. It need not exist.
	Dir                            string
	Ingest, Journal, Query, Insert Service
}

// Service is the scheduling of a real-time service.
type Service struct {
	// Priority is the SCHED_FIFO priority, or 0 for normal scheduling.
	Priority int
	// CPUs are empty for those of Place.
	CPUs []int
}

var serviceNames = [...]string{"ingest", "journal", "query", "insert"}

func (p Plan) services() [len(serviceNames)]Service {
	return [...]Service{p.Ingest, p.Journal, p.Query, p.Insert}
}

// survey is a plan laid over a machine: what the checks have in common.
type survey struct {
	Machine
	Plan
	online, isolated []int
	placed           [len(serviceNames)][]int
	// reserved are the CPUs to keep other work off, and housekeeping the rest, of which there is always one.
	reserved, housekeeping []int

	busNICs                 []string
	irqs, nicIRQs, diskIRQs []int
	tasks                   []task
}

func (m Machine) survey(p Plan) *survey {
	s := &survey{Machine: m, Plan: p, online: m.Online(), isolated: m.Isolated(), busNICs: m.nics(p.Interface), irqs: m.activeIRQs(), tasks: m.tasks()}
	for rank, service := range p.services() {
		if s.placed[rank] = common(s.online, service.CPUs); len(s.placed[rank]) == 0 {
			s.placed[rank] = m.Place(rank)
		}
	}
	for _, cpus := range [][]int{s.isolated, union(s.placed[:]...), s.ingestCPUs()} {
		if len(cpus) > 0 && len(without(s.online, cpus)) > 0 {
			s.reserved = cpus
			break
		}
	}
	s.housekeeping = without(s.online, s.reserved)
	for _, nic := range s.busNICs {
		s.nicIRQs = union(s.nicIRQs, common(s.irqs, m.deviceIRQs(netDir+nic)))
	}
	// The NIC's needs come first on a line or a USB controller that the two share.
	s.diskIRQs = without(common(s.irqs, m.deviceIRQs(m.disk(p.Dir))), s.nicIRQs)
	return s
}

func (s *survey) ingestCPUs() []int { return s.placed[0] }

const (
	maxPriority = 99
	// The kernel starts IRQ threads at irqPriority.
	irqPriority, leastNICPriority = 50, 85
)

func (s *survey) nicPriority() int {
	return min(max(leastNICPriority, s.Ingest.Priority+1), maxPriority)
}

func (s *survey) diskPriority() int { return min(max(irqPriority, s.Journal.Priority+1), maxPriority) }

func (s *survey) seesKernelThreads() bool {
	return slices.ContainsFunc(s.tasks, func(t task) bool { return t.inKernel })
}
