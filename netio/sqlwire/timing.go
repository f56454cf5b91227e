package sqlwire

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// The classes of deadline.
const (
	Soft = "soft"
	Firm = "firm"
	Hard = "hard"
)

const (
	shortestPeriod = time.Millisecond
	longestTime    = 365 * 24 * time.Hour
)

// Timing is the part of a question that concerns time. Its zero value asks once, without a deadline.
type Timing struct {
	Every    time.Duration // the period; with On, the least time between results
	On       string        // the topic whose new rows bring a result
	Class    string        // empty for Soft
	Deadline time.Duration // from the request, or from each release
	Cost     time.Duration // the longest that the statement may run
	Fresh    bool          // MaxAge applies
	MaxAge   time.Duration
}

// Standing reports whether there will be one result after another.
func (t *Timing) Standing() bool { return t.Every != 0 || t.On != "" }

// Settle fills in the defaults, and refuses what makes no sense.
func (t *Timing) Settle() error {
	t.Class, t.Deadline = cmp.Or(t.Class, Soft), cmp.Or(t.Deadline, t.Every)
	switch {
	case min(t.Every, t.Deadline, t.Cost, t.MaxAge) < 0 || max(t.Every, t.Deadline, t.Cost, t.MaxAge) > longestTime:
		return errors.New("a query's period, deadline, cost and age must each be from 0 to a year")
	case t.Every != 0 && t.Every < shortestPeriod:
		return fmt.Errorf("a period of %v is below the limit of %v", t.Every, shortestPeriod)
	case t.Class != Soft && t.Class != Firm && t.Class != Hard:
		return fmt.Errorf("the class %.20q is none of soft, firm and hard", t.Class)
	case t.Class == Hard && !t.Standing():
		return errors.New("only a periodic or triggered query can be hard; one that is asked once can be firm")
	case t.Class != Soft && t.Deadline == 0:
		return fmt.Errorf("a %s query needs a deadline", t.Class)
	case t.Class == Hard && t.Every == 0:
		// Capacity can be reserved only for a bounded rate.
		t.Every = max(t.Deadline, shortestPeriod)
	}
	return nil
}

// Unknown stands for a time in a Freshness that the service cannot tell.
const Unknown time.Duration = -1

// Freshness is how old an answer's data was when it was sent.
type Freshness struct {
	// Age is that of the newest sample, in whichever of the topics read has been quiet longest.
	Age time.Duration
	// Lag is how long ago the answer's view ends: it includes everything that was durable by then.
	Lag time.Duration
	// Expired is set if the newest sample of a topic is older than that topic's validity.
	Expired bool
}

// The values of Reply.Reason.
const (
	Missed  = "deadline"
	Refused = "refused"
	Stale   = "stale"
	Away    = "away" // a part of the service is restarting
)

// Failure is why a request, or one result, has no answer.
type Failure struct {
	Code    uint16 // the database's error number
	Reason  string
	Message string
}

func (f *Failure) Error() string { return f.Message }

// PublicationName is how a publication's id is shown.
func PublicationName(id uint64) string { return fmt.Sprintf("%016x", id) }
