package ros

import (
	"fmt"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

const (
	partSeparator  = "---"
	feedbackSuffix = "_Feedback"
)

// ParseAction reads the text of an .action file, with a name such as "nav2_msgs/action/Spin". It returns the
// feedback and the message that carries it. Goals and results travel in services, and not on topics.
func ParseAction(file, name, text string) ([]*Definition, error) {
	parts := sections(splitLines(file, text), func(text string) bool { return text == partSeparator })
	if len(parts) != 3 {
		return nil, fmt.Errorf("%s: an action has a goal, a result and a feedback between two --- lines, and this has %d", file, len(parts)-1)
	}
	feedback, err := define(file, name+feedbackSuffix, parts[2])
	if err != nil {
		return nil, err
	}
	return withCarrier(feedback), nil
}

// withCarrier adds, to an action's feedback, the type of its topic, which no file spells out.
func withCarrier(d *Definition) []*Definition {
	_, folder, local, _ := Split(d.Name)
	if folder != "action" || !strings.HasSuffix(local, feedbackSuffix) {
		return []*Definition{d}
	}
	carrier, u := &Definition{Name: DDSType(ShownType(d.Name) + "Message"), Place: d.Place}, use{place: d.Place}
	carrier.typ = &types.Type{Kind: types.Struct, Name: carrier.Name, Fields: []types.Field{
		{Name: "goal_id", Type: carrier.refer(DDSType("unique_identifier_msgs/UUID"), u)},
		{Name: "feedback", Type: carrier.refer(d.Name, u)},
	}}
	return []*Definition{d, carrier}
}

func sections(lines []line, separates func(string) bool) [][]line {
	all := [][]line{nil}
	for _, l := range lines {
		if separates(l.text) {
			all = append(all, nil)
		} else {
			all[len(all)-1] = append(all[len(all)-1], l)
		}
	}
	return all
}
