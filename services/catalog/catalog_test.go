package catalog

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
)

// wheelIDL is in the style of what ROS generates from wheelMsg.
const (
	wheelMsg = "std_msgs/Header header\nfloat64[9] spread\nuint8 FLAT=1"
	wheelIDL = `#include "std_msgs/msg/Header.idl"
module rover { module msg {
  typedef double double__9[9];
  module Wheel_Constants { const uint8 FLAT = 1; };
  @verbatim (language="comment", text="One" "\n" "wheel")
  struct Wheel { std_msgs::msg::Header header; @default (value="(0.0, 1.0)") double__9 spread; };
}; };`
)

type files = map[string]string

// site is a folder with a state folder and type files.
type site struct {
	testing.TB
	root   string
	config *configs.Config
}

func newSite(t testing.TB, content files, configured ...string) *site {
	t.Setenv("AMENT_PREFIX_PATH", "")
	s := &site{TB: t, root: t.TempDir()}
	s.config = &configs.Config{Dir: s.path("state"), Record: configs.Record{Types: s.paths(configured)}}
	s.write(content)
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.root, name) }

func (s *site) paths(names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, s.path(name))
	}
	return paths
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) write(content files) {
	for name, text := range content {
		s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
		s.must(os.WriteFile(s.path(name), []byte(text), 0o644))
	}
}

func (s *site) open() *Catalog {
	s.Helper()
	c, err := Open(s.config)
	s.must(err)
	return c
}

func (s *site) add(names ...string) []Addition {
	s.Helper()
	done, err := Add(s.config, s.paths(names), "")
	s.must(err)
	return done
}

// expect looks for want in a type's column names, or in the reason that it has none.
func (s *site) expect(c *Catalog, name, want string) {
	s.Helper()
	layout, err := c.Layout(name, "")
	got := "columns"
	if err != nil {
		got = err.Error()
	} else {
		for _, leaf := range layout.Leaves {
			got += " " + leaf.Name()
		}
	}
	if !strings.Contains(got+".", want) {
		s.Errorf("%s: got %s, want %s", name, got, want)
	}
}

func (s *site) refresh(c *Catalog, want bool) {
	s.Helper()
	if changed, err := c.Refresh(); changed != want || err != nil {
		s.Errorf("Refresh gave %v, %v; want %v", changed, err, want)
	}
}

func TestSourcesInOrder(t *testing.T) {
	const name = "std_msgs::msg::dds_::String_"
	s := newSite(t, files{
		"base/share/std_msgs/msg/String.msg":    "int8 base",
		"overlay/share/std_msgs/msg/String.msg": "int8 overlay",
		"listed/std_msgs/msg/String.msg":        "int8 configured",
		"given/std_msgs/msg/String.msg":         "int8 added",
	})
	s.expect(s.open(), name, "columns data.")
	t.Setenv("AMENT_PREFIX_PATH", s.path("absent")+":"+s.path("overlay")+":"+s.path("base"))
	s.expect(s.open(), name, "columns overlay.")
	s.config.Record.Types = []string{s.path("listed")}
	s.expect(s.open(), name, "columns configured.")
	s.add("given")
	c := s.open()
	s.expect(c, name, "columns added.")
	if want := (Entry{"std_msgs/msg/String", Added, s.path("given/std_msgs/msg/String.msg")}); !slices.Contains(c.List(), want) {
		t.Errorf("the list lacks %v", want)
	}
	if layout, err := c.Layout(name, "struct S { long told; };"); err != nil || layout.Leaves[0].Name() != "told" {
		t.Errorf("got %v, %v", layout, err)
	}
	s.expect(c, "a::msg::dds_::B_", "the type a/msg/B is unknown: run `sqlbus types add`")
}

func TestWorkspace(t *testing.T) {
	s := newSite(t, files{
		"ws/src/rover-git/package.xml":        `<?xml version="1.0" encoding="ISO-8859-1"?><package><name> rover </name><author>Ren` + "\xe9</author></package>",
		"ws/src/rover-git/msg/Wheel.msg":      wheelMsg,
		"ws/src/rover-git/msg/._Wheel.msg":    "\x00\x05",
		"ws/src/rover-git/msg/parts/Axle.MSG": "Wheel left\nplant/Pump pump",
		"ws/src/rover-git/action/Go.action":   "---\n---\nfloat32 left",
		"ws/src/old/msg/Old.msg":              "time stamp",
		"ws/build/COLCON_IGNORE":              "",
		"ws/build/Junk.idl":                   "struct {{",
		"ws/share/rover/msg/Wheel.msg":        wheelMsg,
		"ws/share/rover/msg/Wheel.idl":        wheelIDL,
		"ws/share/rover/srv/Ask_Request.msg":  "int8 n",
		"ws/generated/Wheel.idl":              wheelIDL,
		"ws/dds/Plain.idl":                    "#include <dds/inner.h>\nstruct Plain { Inner i; }; struct Odd { long double d; };",
		"ws/dds/inner.h":                      "struct Inner { long n; };",
		"elsewhere/plant/msg/Pump.idl":        "module plant { module msg { struct Pump { @key long id; }; }; };",
		"elsewhere/plant/action/Fill.idl":     "module plant { module action { struct Fill_Feedback { float level; }; }; };",
	}, "ws")
	s.must(os.Symlink(s.path("elsewhere/plant"), s.path("ws/src/plant")))
	s.must(os.Symlink(s.path("ws"), s.path("ws/src/loop")))
	c := s.open()
	for name, want := range map[string]string{
		"rover::msg::dds_::Wheel_":          "columns header_stamp_sec header_stamp_nanosec header_frame_id spread",
		"rover/Axle":                        " pump_id.",
		"rover/action/Go_FeedbackMessage":   "columns goal_id_uuid feedback_left.",
		"plant/action/Fill_FeedbackMessage": "columns goal_id_uuid feedback_level.",
		"plant::msg::dds_::Pump_":           "columns id.",
		"plant::msg::Pump":                  "columns id.",
		"::Plain":                           "columns i_n.",
		"Odd":                               "Plain.idl:2:",
		"old/Old":                           "Old.msg:1: this is a ROS 1 definition",
		"rover/Ask_Request":                 "is unknown",
	} {
		s.expect(c, name, want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const text = "# Gr\u00f6\u00dfe\r\nint32\ta\r\nstring b"
	little, big := "\xff\xfe", "\xfe\xff"
	for _, r := range text {
		little, big = little+string([]byte{byte(r), 0}), big+string([]byte{0, byte(r)})
	}
	for _, saved := range []string{"\ufeff" + text, little, big, "# Gr\xf6\xdfe\nint32 a\nstring b\n"} {
		s := newSite(t, files{"p/msg/M.msg": saved, "a.idl": "\ufeffstruct A { long x; };"}, ".")
		s.expect(s.open(), "p/M", "columns a b.")
	}
}

func TestMistakesInConfiguredFiles(t *testing.T) {
	for want, content := range map[string]files{
		"b.idl:1:1: A is defined differently at":    {"a.idl": "struct A { long x; };", "b.idl": "struct A { short x; };"},
		"rover/msg/Wheel is defined differently at": {"a.idl": wheelIDL, "rover/msg/Wheel.msg": "int8 n"},
		"M.msg:2: ":                                    {"p/msg/M.msg": "\nint32"},
		"M.msg: its ROS package is unknown":            {"M.msg": "int32 a"},
		`"my-pkg/msg/M" is no name of a ROS type`:      {"my-pkg/msg/M.msg": "int32 a"},
		"package.xml: the package has no <name>":       {"p/msg/M.msg": "", "p/package.xml": "<package/>"},
		"a.idl:1:1: the included file b.idl is not in": {"a.idl": `#include "b.idl"`},
	} {
		if err := Check([]string{newSite(t, content).root}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	s := newSite(t, nil)
	s.must(syscall.Mkfifo(s.path("pipe.idl"), 0o600))
	if err := Check([]string{s.root}); err == nil || !strings.Contains(err.Error(), "not an ordinary file") {
		t.Errorf("a pipe: %v", err)
	}
}

func TestInstallationIsReadByName(t *testing.T) {
	s := newSite(t, files{
		"ros/share/rover/msg/Wheel.idl":    wheelIDL,
		"ros/share/rover/msg/Bad.msg":      "int32",
		"ros/share/rover/action/Go.action": "---\n---\nWheel wheel",
	})
	t.Setenv("AMENT_PREFIX_PATH", s.path("ros"))
	c := s.open()
	s.expect(c, "rover/action/Go_FeedbackMessage", "feedback_wheel_header_frame_id")
	s.expect(c, "rover/Bad", "Bad.msg:1: ")
	s.expect(c, "late/M", "is unknown")
	s.refresh(c, false)
	s.write(files{"ros/share/late/msg/M.msg": "int8 n"})
	s.refresh(c, true)
	s.expect(c, "late/M", "columns n.")
	if installed := slices.DeleteFunc(c.List(), func(e Entry) bool { return e.Source != Installed }); len(installed) != 4 {
		t.Errorf("listed %v", installed)
	}
}

func TestRefreshFollowsFilesAndOutlivesAMistake(t *testing.T) {
	s := newSite(t, files{"ws/p/msg/A.msg": "B b", "other/q/msg/C.msg": "int8 c"}, "ws")
	c := s.open()
	s.expect(c, "p/A", "A.msg:1: p/msg/B is unknown")
	s.refresh(c, false)
	for _, field := range []string{"x", "y"} {
		s.write(files{"ws/p/msg/B.msg": "int8 " + field})
		s.refresh(c, true)
		s.expect(c, "p/A", "columns b_"+field+".")
	}
	s.write(files{"ws/p/msg/B.msg": "int8"})
	if changed, err := c.Refresh(); changed || err == nil {
		t.Errorf("Refresh gave %v, %v", changed, err)
	}
	s.refresh(c, false)
	s.expect(c, "p/A", "columns b_y.")

	_, err := Add(&configs.Config{Dir: s.config.Dir}, s.paths([]string{"other"}), "")
	s.must(err)
	s.refresh(c, true)
	s.expect(c, "q/C", "columns c.")
	s.must(os.Remove(s.path("ws/p/msg/B.msg")))
	s.must(Remove(s.config, "q/C"))
	s.refresh(c, true)
	s.expect(c, "p/B", "is unknown")
	s.expect(c, "q/C", "is unknown")
}

func largeTree(t testing.TB) *site {
	content := files{}
	for i := range 2 * checksAtOnce {
		content["p/msg/M"+strconv.Itoa(i)+".msg"] = "int8 old"
	}
	s := newSite(t, content, "p")
	time.Sleep(2 * clockStep)
	return s
}

func BenchmarkRefresh(b *testing.B) {
	large := largeTree(b)
	for name, c := range map[string]*Catalog{"no files": newSite(b, nil).open(), "large tree": large.open()} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = c.Refresh()
			}
		})
	}
}

func TestLargeTreeIsCheckedInTurnsAndNotReadAgain(t *testing.T) {
	s := largeTree(t)
	c := s.open()
	loaded := c.configured.last
	for range 3 {
		s.refresh(c, false)
	}
	if c.configured.last != loaded {
		t.Error("the files were read again")
	}
	s.write(files{"p/msg/M99.msg": "int8 new"})
	for range 3 {
		_, err := c.Refresh()
		s.must(err)
	}
	s.expect(c, "p/M99", "columns new.")
}

func TestAddedTypesNeedNothingElse(t *testing.T) {
	s := newSite(t, files{
		"ros/share/base/msg/Id.msg": "uint16 n",
		"p/msg/A.msg":               "B b\nbase/Id id",
		"p/msg/B.msg":               "int8 x",
		"p/msg/Unused.msg":          "int8",
		"q/msg/Lacking.msg":         "absent/M m",
		"q/msg/Whole.msg":           "p/B b",
	})
	t.Setenv("AMENT_PREFIX_PATH", s.path("ros"))
	if done := s.add("p/msg/A.msg"); !slices.Equal(done, []Addition{{Name: "p/msg/A"}, {Name: "p/msg/B"}}) {
		t.Errorf("added %v", done)
	}
	if done := s.add("q"); done[0].Refusal == nil || done[1].Refusal != nil {
		t.Errorf("added %v", done)
	}
	s.write(files{"p/msg/B.msg": "int8 y"})
	if _, err := Add(s.config, s.paths([]string{"p"}), ""); err == nil {
		t.Error("a mistake was added")
	}
	s.expect(s.open(), "p/B", "columns x.")
	if done := s.add("p/msg/B.msg"); !slices.Equal(done, []Addition{{Name: "p/msg/B", Replaced: true}}) {
		t.Errorf("added %v", done)
	}
	for _, folder := range []string{"ros", "p", "q"} {
		s.must(os.RemoveAll(s.path(folder)))
	}
	s.must(os.WriteFile(addedPath(s.config.Dir, "Later"), []byte("// sqlbus type, format 2\nstruct Later { long n; };"), 0o644))
	c := s.open()
	for name, want := range map[string]string{
		"p/A": "columns b_x id_n.", "p/B": "columns y.", "q/Whole": "columns b_x.", "q/Lacking": "is unknown", "Later": "not in this version's format",
	} {
		s.expect(c, name, want)
	}
}

func TestReadersNeverSeeHalfAnAddition(t *testing.T) {
	s := newSite(t, files{"p/msg/A.msg": "int8 a"})
	s.add("p")
	c := s.open()
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			for range 200 {
				if _, err := c.Refresh(); err != nil {
					t.Error(err)
				}
				s.expect(c, "p/A", "columns a.")
			}
		})
	}
	for range 10 {
		s.add("p")
	}
	readers.Wait()
}
