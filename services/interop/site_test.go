package interop

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

// site is a recorder with no configuration on one host, and a stack's writers on another.
type site struct {
	*testing.T
	stack             *stack
	recorder, sensors *rigtest.Rig
	bus               *sqlbusrt.Bus // for queries
}

func (s site) run(name string, test func(site)) {
	s.Run(name, func(t *testing.T) {
		inner := site{t, s.stack, s.recorder.With(), s.sensors.With(), s.bus}
		inner.recorder.T, inner.sensors.T = t, t
		test(inner)
	})
}

// together runs tests in parallel, and returns when all have ended.
func (s site) together(tests map[string]func(site)) {
	s.run("together", func(s site) {
		for name, test := range tests {
			s.run(name, func(s site) {
				s.Parallel()
				test(s)
			})
		}
	})
}

func (s site) writer(topic, options string) *peer {
	s.Helper()
	return s.stack.start(s.sensors, "pub", topic, strings.Fields(options)...)
}

// matchedWriter returns a writer once the recorder has matched it.
func (s site) matchedWriter(topic, options string) *peer {
	s.Helper()
	writer := s.writer(topic, options)
	writer.await("matched 1")
	return writer
}

// query passes each row of an answer to a function.
func (s site) query(sql string, each func(columns []sqlbusrt.Column, cells [][]byte)) error {
	rows, err := s.bus.Query(s.Context(), sql)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		each(rows.Columns(), rows.Values())
	}
	return rows.Err()
}

// answer returns a line of cells for each row, or the error, since a table may not be there yet.
func (s site) answer(sql string) string {
	var lines []string
	err := s.query(sql, func(_ []sqlbusrt.Column, cells [][]byte) {
		lines = append(lines, string(bytes.Join(cells, []byte(","))))
	})
	if err != nil {
		return err.Error()
	}
	return strings.Join(lines, "\n")
}

func (s site) expect(sql, want string) {
	s.Helper()
	if got := s.answer(sql); got != want {
		s.Errorf("%s\ngot:\n%.2000s\nwant:\n%s", sql, got, want)
	}
}

func (s site) awaitAnswer(sql, want string) {
	s.Helper()
	var got string
	defer func() {
		if got != want {
			s.Errorf("got:\n%.2000s\nwant:\n%s", got, want)
		}
	}()
	s.recorder.Eventually(fmt.Sprintf("the answer to %.200s", sql), func() bool {
		if got = s.answer(sql); got != want {
			time.Sleep(100 * time.Millisecond) // many tests ask at once
		}
		return got == want
	})
}

// times returns an answer of n equal rows.
func times(n int, line string) string { return strings.TrimSpace(strings.Repeat(line+"\n", n)) }
