package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

// stranger is a participant whose endpoints tell no type, as ROS 2's do not, and whose payloads are any bytes.
type stranger struct {
	*bus.Bus
	rig *rigtest.Rig
}

func newStranger(rig *rigtest.Rig) stranger {
	config, err := configs.Load(configs.Overrides{Dir: rig.T.TempDir(), Domain: &rig.Domain})
	rig.Must(err)
	b, err := bus.Join(rig.T.Context(), config, bus.Options{})
	rig.Must(err)
	rig.T.Cleanup(func() { rig.Must(b.Close()) })
	return stranger{b, rig}
}

func (s stranger) announce(e wire.Endpoint) (local *rtps.Local) {
	s.Do(func(p *rtps.Participant) {
		local = p.AddWriter(&e, rtps.Options{}, rtps.WriterConfig{Backlog: 64 << 20})
	})
	return local
}

// writer returns once the recorder will get what is written.
func (s stranger) writer(topic, typeName string) (write func(payloads ...[]byte)) {
	w := s.announce(wire.Endpoint{Topic: topic, TypeName: typeName, Reliable: true}).Writer
	s.rig.Must(s.Await(s.rig.T.Context(), time.Minute, func() bool { return w.Status().Recorders > 0 }))
	return func(payloads ...[]byte) {
		s.Do(func(*rtps.Participant) {
			for _, payload := range payloads {
				w.Add(time.Now().UnixNano(), rtps.Key{}, payload)
			}
			w.Push()
		})
	}
}

func encoded[T any](rig *rigtest.Rig, value T) []byte {
	codec, err := cdr.NewCodec[T]()
	rig.Must(err)
	payload, err := codec.Append(nil, &value)
	rig.Must(err)
	return payload
}

// awaitAnswer waits for a query's answer, through times when its table is missing.
func awaitAnswer(rig *rigtest.Rig, sql, want string) {
	rig.T.Helper()
	rig.Eventually(sql+" to give "+want, func() bool {
		query := rig.Start("sqlbus", "query", "--format", "csv", sql)
		return query.Wait() == nil && strings.HasSuffix(query.Stdout(), "\n"+want+"\n")
	})
}

// advice returns what `sqlbus topics` says beside its list.
func advice(rig *rigtest.Rig) string {
	topics := rig.Start("sqlbus", "topics")
	topics.Output()
	return topics.Stderr()
}

type rosHeader struct {
	Stamp struct {
		Sec     int32
		Nanosec uint32
	}
	FrameID string
}

type rosTemperature struct {
	Header                rosHeader
	Temperature, Variance float64
}

func TestTopicsOfOtherPrograms(t *testing.T) {
	rig := rigtest.New(t)
	up := rig.Up("[record]\nexclude = ['/camera/*']\n[[topic]]\nname = 'logged'\ntime = 'unix_ms'\n")
	s := newStranger(rig)
	reading := func(second int32, celsius float64) []byte {
		value := rosTemperature{Temperature: celsius}
		value.Header.Stamp.Sec, value.Header.Stamp.Nanosec = second, 5
		return encoded(rig, value)
	}
	run := subtests(t, rig)

	run("a standard ROS message, with one sample that is not", func(t *testing.T, rig *rigtest.Rig) {
		sub := rig.Start("sqlbus", "sub", "/probe/temp", "--format", "jsonl")
		write := s.writer("rt/probe/temp", "sensor_msgs::msg::dds_::Temperature_")
		rig.Eventually("a live sample", func() bool { write(reading(1700000000, 1)); return sub.Stdout() != "" })
		sub.Await(`"temperature":1,"variance":0,"_time":"2023-11-14 22:13:20.000000"`)
		write(reading(1700000001, 2), reading(1, 1)[:12], reading(1700000002, 3))
		awaitAnswer(rig, "SELECT group_concat(_time_ns, ':', temperature ORDER BY _seq SEPARATOR ' ') FROM probe_temp WHERE temperature > 1",
			"1700000001000000005:2 1700000002000000005:3")
		rig.Expect("SELECT topic, cause, count, _type, length(_payload) FROM sqlbus_gaps JOIN sqlbus_undecoded USING (topic)",
			"/probe/temp,undecodable,1,sensor_msgs/msg/Temperature,12")
		if topics := rig.Run("sqlbus", "topics", "--format", "csv"); !strings.Contains(topics, "\n/probe/temp,sensor_msgs/msg/Temperature,1,1,probe_temp\n") {
			t.Errorf("topics:\n%s", topics)
		}
		if said := advice(rig); said != "" {
			t.Errorf("topics says:\n%s", said)
		}
	})

	run("a type that arrives late, and wrong at first", func(t *testing.T, rig *rigtest.Rig) {
		write := s.writer("rt/oven", "lab::msg::dds_::Oven_")
		send := func(from, to int32) {
			for i := from; i <= to; i++ {
				write(reading(1700000000+i%7, float64(i)))
			}
		}
		send(1, 10000)
		awaitAnswer(rig, "SELECT count(*), max(_type) FROM oven_raw", "10000,lab/msg/Oven")
		if said := advice(rig); !strings.Contains(said, "/oven: the samples in oven_raw wait for a type") {
			t.Errorf("topics says:\n%s", said)
		}
		add := func(fields string) {
			rig.Run("sqlbus", "types", "add", "--package", "lab", rig.File("Oven.msg", "std_msgs/Header header\n"+fields))
		}
		add("float64 celsius\nfloat64 spread\nfloat64 too_many\n")
		up.Await("stay undecoded")
		send(10001, 10100)
		write([]byte{0, 1, 0, 0})
		send(10101, 10200)
		awaitAnswer(rig, "SELECT sum(count) FROM sqlbus_gaps WHERE topic = '/oven'", "201")
		add("float64 celsius\nfloat64 spread\n")
		send(10201, 10300)
		awaitAnswer(rig, "SELECT count(*), sum(celsius), count(DISTINCT _time), min(_time_ns) FROM oven", "10300,53050150,7,1700000000000000005")
		awaitAnswer(rig, "SELECT group_concat(table_name) FROM sqlbus_topics WHERE topic = '/oven'", "oven")
		rig.Expect("SELECT first_seq, last_seq, _seq FROM sqlbus_gaps JOIN sqlbus_undecoded USING (topic) WHERE topic = '/oven'", "10101,10101,10101")
	})

	run("a wrong type leaves neither a table nor a time", func(_ *testing.T, rig *rigtest.Rig) {
		type wheel struct {
			Left, Right int32
			Speed       float64
		}
		add := func(fields string) {
			rig.Run("sqlbus", "types", "add", "--package", "lab", rig.File("Wheel.msg", fields))
		}
		add("std_msgs/Header header\nfloat64[] speed\n")
		writers := []func(...[]byte){s.writer("rt/wheel", "lab::msg::dds_::Wheel_"), s.writer("rt/wheel", "lab::msg::dds_::Wheel_")}
		sent := 0
		rig.Eventually("the wrong type to count", func() bool {
			writers[sent%2](encoded(rig, wheel{1700000000, 0, 1.5}))
			sent++
			return rig.Query("SELECT count(DISTINCT _writer) FROM sqlbus_undecoded WHERE topic = '/wheel'") == "2"
		})
		up.Await("do not fit their type")
		add("int32 left\nint32 right\nfloat64 speed\n")
		awaitAnswer(rig, "SELECT count(*), max(speed), min(_time) > '2026-01-01' FROM wheel", fmt.Sprint(sent, ",1.5,1"))
		rig.Expect("SELECT count(*) FROM sqlbus_gaps WHERE topic = '/wheel'", "0")
	})

	run("a simulation that starts again", func(_ *testing.T, rig *rigtest.Rig) {
		s.writer("rt/sim", "sensor_msgs::msg::dds_::Temperature_")(reading(0, 1), reading(9000, 2), reading(1, 3))
		awaitAnswer(rig, "SELECT count(*) FROM sim", "3")
		if newest := rig.Run("sqlbus", "query", "--latest", "/sim", "--format", "jsonl"); !strings.Contains(newest, `"temperature":3`) {
			rig.T.Errorf("the latest sample is %s", newest)
		}
	})

	run("a field that a later version added", func(_ *testing.T, rig *rigtest.Rig) {
		rig.Run("sqlbus", "types", "add", rig.File("grown.idl", "@appendable struct Grown { long a; };"))
		s.writer("grown", "Grown")([]byte{0, 9, 0, 0, 8, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0})
		awaitAnswer(rig, "SELECT a, JSON_VALUE(_extra, '$._payload.hex') FROM grown", "1,00090000080000000100000002000000")
	})

	run("a configured time", func(_ *testing.T, rig *rigtest.Rig) {
		type entry struct{ UnixMs int64 }
		w, err := sqlbusrt.NewWriter[entry](rig.Connect(), "logged")
		rig.Must(err)
		rig.Must(w.Write(entry{1700000000123}))
		rig.Must(w.FlushVisible(t.Context()))
		rig.Expect("SELECT _time FROM logged", "2023-11-14 22:13:20.123000")
	})

	run("what is left out, and what does not match", func(t *testing.T, rig *rigtest.Rig) {
		camera := s.announce(wire.Endpoint{Topic: "rt/camera/image", TypeName: "Image"})
		service := s.announce(wire.Endpoint{Topic: "rq/resetRequest", TypeName: "std_srvs::srv::dds_::Empty_Request_"})
		s.Do(func(p *rtps.Participant) {
			for _, topic := range []string{"rt/camera/image", "camera/image"} {
				p.AddReader(&wire.Endpoint{Topic: topic, TypeName: "Image", Reliable: true}, rtps.Options{}, func(*rtps.Remote, rtps.Link) func() { return nil })
			}
		})
		s.writer("announced last", "T")
		s.Do(func(*rtps.Participant) {
			if camera.Matches()+service.Matches() > 0 {
				t.Error("the recorder reads an excluded topic or a service's")
			}
		})
		said := advice(rig)
		for _, want := range []string{
			"/camera/image: a writer at 127.0.0.1 and a reader at 127.0.0.1 do not match in reliability: the writer's is best effort, and the reader's is reliable",
			"/camera/image: not recorded", "camera/image: it has a reader and no writer, but /camera/image has",
		} {
			if !strings.Contains(said, want) {
				t.Errorf("topics does not say %q:\n%s", want, said)
			}
		}
	})
}

func TestAnEmptyBusSuggestsCauses(t *testing.T) {
	rig, other := rigtest.New(t), rigtest.New(t)
	other.Connect()
	said := advice(rig)
	_, domains, _ := strings.Cut(said, "seem to use")
	if !strings.Contains(said, "--interface") || !strings.Contains(domains, fmt.Sprint(other.Domain)) {
		t.Errorf("another program is on domain %d, and topics says:\n%s", other.Domain, said)
	}
}
