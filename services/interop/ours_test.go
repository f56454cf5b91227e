package interop

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
)

// This file is the third peer: the protocol of testdata/README.md on our API.

type (
	keyed[K any] struct {
		ID    K `sqlbus:"key"`
		Count int32
		Data  []byte
	}
	keyless struct {
		ID    int32
		Count int32
		Data  []byte
	}
	numbered keyed[int32]
	named    keyed[string]
)

const namePrefix = "a key too long to be its own hash "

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

// ourPeer has a topic of the type T, which it converts from and to the protocol's values.
type ourPeer[T any] struct {
	typeName string
	from     func(numbered) T
	to       func(T) numbered
}

func runOurPeer(args []string) error {
	role, topic, given := args[0], args[1], arguments{}
	for _, word := range args[2:] {
		name, value, _ := strings.Cut(word, "=")
		given[name] = append(given[name], value)
	}
	switch given.text("type") {
	case "Named":
		return ourPeer[named]{"Named",
			func(v numbered) named { return named{fmt.Sprint(namePrefix, v.ID), v.Count, v.Data} },
			func(v named) numbered {
				id, _ := strconv.Atoi(strings.TrimPrefix(v.ID, namePrefix)) // a wrong key shows as 0
				return numbered{int32(id), v.Count, v.Data}
			}}.run(role, topic, given)
	case "Keyless":
		return ourPeer[keyless]{"Keyless",
			func(v numbered) keyless { return keyless(v) },
			func(v keyless) numbered { return numbered(v) }}.run(role, topic, given)
	default:
		same := func(v numbered) numbered { return v }
		return ourPeer[numbered]{"Numbered", same, same}.run(role, topic, given)
	}
}

// command carries out a line of standard input.
type command func(verb string, s sample) error

func (p ourPeer[T]) run(role, topic string, given arguments) (err error) {
	bus, err := sqlbusrt.Connect(context.Background())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, bus.Close()) }()
	options := append(given.options(), sqlbusrt.TypeName("interop::"+p.typeName))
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

// pattern is the data of a sample.
func pattern(count, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte((i + count) % 251)
	}
	return data
}

func (p ourPeer[T]) publish(bus *sqlbusrt.Bus, topic string, options []sqlbusrt.Option) (command, error) {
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
		value := p.from(numbered{int32(s.id), int32(s.count), pattern(s.count, s.size)})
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

func (p ourPeer[T]) subscribe(bus *sqlbusrt.Bus, topic string, options []sqlbusrt.Option, hold bool) (command, error) {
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
	alive := 0
	take := func(ctx context.Context) {
		for s, err := range r.All(ctx) {
			if errors.Is(err, sqlbusrt.ErrUnreadable) {
				fmt.Println("corrupt", err)
			} else if err == nil {
				fmt.Println(report(s.Change, p.to(s.Value), &alive))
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

// report returns the line for a change, and keeps count of the live writers.
func report(change sqlbusrt.Change, v numbered, alive *int) string {
	switch change {
	case sqlbusrt.Written:
		if !bytes.Equal(v.Data, pattern(int(v.Count), len(v.Data))) {
			return fmt.Sprint("corrupt ", v.ID, v.Count, len(v.Data))
		}
		return sample{int(v.ID), int(v.Count), len(v.Data)}.line()
	case sqlbusrt.Disposed:
		return fmt.Sprint("disposed ", v.ID)
	case sqlbusrt.Unregistered:
		return fmt.Sprint("unregistered ", v.ID)
	case sqlbusrt.DeadlineMissed:
		return "deadline missed"
	case sqlbusrt.WriterAlive:
		*alive++
	case sqlbusrt.WriterLost:
		*alive--
	}
	return fmt.Sprint("alive ", *alive)
}
