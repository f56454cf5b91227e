package mcap

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/ros"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

// The expected values are those that the Python library rosbags 0.11 reads from the same files.

func ownDefinition(s *Schema) (*types.Type, error) {
	return ros.ParseConcatenated(s.Name, string(s.Data))
}
func builtIn(s *Schema) (*types.Type, error) { return ros.NewLinker(ros.Standard).Type(s.Name) }

// decodeBag gives each message as its topic and a line for each outermost field, with the values within it.
func decodeBag(t *testing.T, name string, typeOf func(*Schema) (*types.Type, error)) (samples []string, times []uint64) {
	file, err := os.Open(rigtest.PublicFile(t, "bags/"+name))
	must(t, err)
	defer file.Close()
	r, err := NewReader(file)
	must(t, err)
	for {
		m, err := r.Next()
		if errors.Is(err, io.EOF) {
			return samples, times
		}
		must(t, err)
		typ, err := typeOf(m.Channel.Schema)
		must(t, err)
		layout, err := cdr.Flatten(typ)
		must(t, err)
		values, err := layout.NewDecoder().Decode(m.Data)
		must(t, err)
		text, field := m.Channel.Topic, ""
		for i, leaf := range layout.Leaves {
			if leaf.Path[0] != field {
				field = leaf.Path[0]
				text += "\n" + field
			}
			if leaf.Blob() {
				text += fmt.Sprintf(" %d", values[i].Bytes)
			} else {
				text += " " + cmp.Or(string(cdr.AppendText(nil, leaf.Type, values[i])), `""`)
			}
		}
		samples, times = append(samples, text), append(times, m.LogTime)
	}
}

func expectSamples(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\n\nwant\n%s", strings.Join(got, "\n\n"), strings.Join(want, "\n\n"))
	}
}

func TestTalkerBag(t *testing.T) {
	var want []string
	for i, nanoseconds := range []int{112130688, 612230956, 112220919, 612215025, 112228183, 612219544, 112219195, 612225000, 112227075, 612226986} {
		want = append(want, fmt.Sprintf(`/rosout
stamp %d %d
level 20
name minimal_publisher
msg Publishing: 'Hello, world! %d'
file /opt/ros2_ws/eloquent/src/ros2/examples/rclcpp/minimal_publisher/lambda.cpp
function operator()
line 38`, 1585866235+i/2, nanoseconds, i), fmt.Sprint("/topic\ndata Hello, world! ", i))
	}
	for _, typeOf := range []func(*Schema) (*types.Type, error){ownDefinition, builtIn} {
		got, times := decodeBag(t, "talker.mcap", typeOf)
		expectSamples(t, got, want)
		if first, last := slices.Min(times), slices.Max(times); first != 1585866235112411371 || last != 1585866239643508139 {
			t.Errorf("logged from %d to %d", first, last)
		}
	}
}

func TestBagOfAllBasicTypesAndArrays(t *testing.T) {
	const basic = `/test_topic
bool_value false
byte_value 0
char_value 0
float32_value 0
float64_value 0
int8_value 0
uint8_value 0
int16_value 0
uint16_value 0
int32_value 123
uint32_value 0
int64_value 0
uint64_value 0`
	arrays := `/array_topic
bool_values true false true
byte_values [0 0 0]
char_values [0 0 0]
float32_values 0 0 0
float64_values 0 0 0
int8_values [0,0,0]
uint8_values [0 0 0]
int16_values 0 0 0
uint16_values 0 0 0
int32_values 0 0 0
uint32_values 0 0 0
int64_values 0 0 0
uint64_values 0 0 0
string_values Complex Hello1 Complex Hello2 Complex Hello3
basic_types_values` + strings.Repeat(" false 0 0 0 0 0 0 0 0 0 0 0 0", 3) + `
constants_values 0 0 0
defaults_values` + strings.Repeat(" true 50 100 1.125 1.125 -50 200 -1000 2000 -30000 60000 -40000000 50000000", 3) + `
bool_values_default false true false
byte_values_default [0 1 255]
char_values_default [0 1 127]
float32_values_default 1.125 0 -1.125
float64_values_default 3.1415 0 -3.1415
int8_values_default [0,127,-128]
uint8_values_default [0 1 255]
int16_values_default 0 32767 -32768
uint16_values_default 0 1 65535
int32_values_default 0 2147483647 -2147483648
uint32_values_default 0 1 4294967295
int64_values_default 0 9223372036854775807 -9223372036854775808
uint64_values_default 0 1 18446744073709551615
string_values_default "" max value min value
alignment_check 0`
	got, _ := decodeBag(t, "cdr_test_0.mcap", ownDefinition)
	expectSamples(t, got, []string{basic, arrays, basic, arrays, basic, arrays, arrays})
}
