package remote_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/bench/remote/remotetest"
	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
)

func TestArgumentsArriveAsTheyAre(t *testing.T) {
	words := []string{"", "it's", `"$HOME" \n`, "a\nb", "`id`; *", "-µ"}
	got, err := remotetest.Start(t, nil).Host().Command(t.Context(), append([]string{"printf", "%s|"}, words...)...).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(got) != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestStreamsAndStatusCrossALink(t *testing.T) {
	near, far := nettest.Hosts(t)
	cmd := remotetest.Start(t, far, "WORD=hello").Host().Command(t.Context(), "sh", "-c", "cat; echo $WORD >&2; cat /proc/net/dev; exit 3")
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("input\n"), &stdout, &stderr
	err := errors.Join(near.Start(cmd), cmd.Wait())
	if cmd.ProcessState.ExitCode() != 3 || stderr.String() != "hello\n" || !strings.HasPrefix(stdout.String(), "input\n") || !strings.Contains(stdout.String(), far.Interface) {
		t.Errorf("got %v, %q and %q", err, &stdout, &stderr)
	}
}
