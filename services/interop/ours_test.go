package interop

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
)

// This file is the third peer: the protocol of testdata/README.md on our API.

// arguments are a peer's options, by name.
type arguments map[string][]string

func (a arguments) has(name string) bool { return a[name] != nil }

func (a arguments) text(name string) string { return strings.Join(a[name], "") }

func (a arguments) number(name string) int {
	n, _ := strconv.Atoi(a.text(name)) // an absent one is zero
	return n
}

func (a arguments) span(name string) time.Duration {
	return time.Duration(a.number(name)) * time.Millisecond
}

func (a arguments) options() (options []sqlbusrt.Option) {
	kinds := map[string]sqlbusrt.LivelinessKind{"participant": sqlbusrt.ManualByParticipant, "topic": sqlbusrt.ManualByTopic}
	for name, option := range map[string]sqlbusrt.Option{
		"best-effort":     sqlbusrt.BestEffort(),
		"transient-local": sqlbusrt.TransientLocal(),
		"partition":       sqlbusrt.Partitions(a["partition"]...),
		"depth":           sqlbusrt.KeepLast(a.number("depth")),
		"deadline":        sqlbusrt.Deadline(a.span("deadline")),
		"lease":           sqlbusrt.Liveliness(kinds[a.text("liveliness")], a.span("lease")),
		"lifespan":        sqlbusrt.Lifespan(a.span("lifespan")),
		"exclusive":       sqlbusrt.Exclusive(int32(a.number("strength"))),
		"spacing":         sqlbusrt.TimeFilter(a.span("spacing")),
	} {
		if a.has(name) {
			options = append(options, option)
		}
	}
	return options
}

func runOurPeer(args []string) error {
	role, topic, given := args[0], args[1], arguments{}
	for _, word := range args[2:] {
		name, value, _ := strings.Cut(word, "=")
		given[name] = append(given[name], value)
	}
	return ourTypes[cmp.Or(given.text("type"), "Numbered")].run(role, topic, given)
}

// command carries out a line of standard input.
type command func(verb string, s sample) error

func (p ourType[T]) run(role, topic string, given arguments) (err error) {
	bus, err := sqlbusrt.Connect(context.Background())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, bus.Close()) }()
	options := append(given.options(), sqlbusrt.TypeName(p.name))
	var obey command
	if role == "pub" {
		obey, err = p.publish(bus, topic, options)
	} else {
		obey, err = p.subscribe(bus, topic, options, given.has("hold"))
	}
	if err != nil {
		return err
	}
	fmt.Println("ready")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); fmt.Println("done") {
		var verb string
		var s sample
		_, _ = fmt.Sscan(input.Text(), &verb, &s.id, &s.count, &s.size) // the numbers are optional
		if err := obey(verb, s); err != nil {
			return fmt.Errorf("%s: %w", input.Text(), err)
		}
	}
	return nil
}

func (p ourType[T]) publish(bus *sqlbusrt.Bus, topic string, options []sqlbusrt.Option) (command, error) {
	w, err := sqlbusrt.NewWriter[T](bus, topic, options...)
	if err != nil {
		return nil, err
	}
	go func() {
		for n := 1; w.WaitForReaders(context.Background(), n) == nil; n++ {
			fmt.Println("matched", n)
		}
	}()
	return func(verb string, s sample) error {
		value := p.from(s)
		switch verb {
		case "write":
			return w.Write(value)
		case "dispose":
			return w.Dispose(value)
		case "unregister":
			return w.Unregister(value)
		case "assert":
			return w.AssertLiveliness()
		case "flush":
			w.Close() // the API's only wait for readers that are not recorders
			return nil
		}
		return errors.ErrUnsupported
	}, nil
}

func (p ourType[T]) subscribe(bus *sqlbusrt.Bus, topic string, options []sqlbusrt.Option, hold bool) (command, error) {
	r, err := sqlbusrt.NewReader[T](bus, topic, append(options, sqlbusrt.Changes())...)
	if err != nil {
		return nil, err
	}
	go func() {
		for most := 0; ; time.Sleep(10 * time.Millisecond) {
			for ; most < r.Stats().AliveWriters; most++ {
				fmt.Println("matched", most+1)
			}
		}
	}()
	var seen sqlbusrt.ReaderStats
	take := func(ctx context.Context) {
		for s, err := range r.All(ctx) {
			if errors.Is(err, sqlbusrt.ErrUnreadable) {
				fmt.Println("corrupt", err)
			} else if err == nil {
				p.report(s, r.Stats(), &seen)
			}
		}
	}
	if !hold {
		go take(context.Background())
	}
	return func(verb string, _ sample) error {
		if verb != "take" {
			return errors.ErrUnsupported
		}
		ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
		defer cancel()
		take(ctx)
		return nil
	}, nil
}

// report prints the lines for a change, and keeps count of the writers that it has told of.
func (p ourType[T]) report(received sqlbusrt.Sample[T], stats sqlbusrt.ReaderStats, seen *sqlbusrt.ReaderStats) {
	s := p.to(received.Value)
	switch received.Change {
	case sqlbusrt.Written:
		if reflect.DeepEqual(p.from(s), received.Value) {
			fmt.Println(s.line())
		} else {
			fmt.Printf("corrupt %.500s\n", fmt.Sprint(received.Value))
		}
	case sqlbusrt.Disposed:
		fmt.Println("disposed", s.id)
	case sqlbusrt.Unregistered:
		fmt.Println("unregistered", s.id)
	case sqlbusrt.DeadlineMissed:
		fmt.Println("deadline missed")
	case sqlbusrt.WriterAlive:
		seen.AliveWriters++
		fmt.Println("alive", seen.AliveWriters)
	case sqlbusrt.WriterLost:
		if seen.LivelinessLost < stats.LivelinessLost {
			seen.LivelinessLost++
			fmt.Println("lapsed")
		}
		seen.AliveWriters--
		fmt.Println("alive", seen.AliveWriters)
	}
}
