package main

import (
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

func TestTypesAreAddedShownAndRemoved(t *testing.T) {
	rig := rigtest.New(t).With("AMENT_PREFIX_PATH=")
	expect := func(want string, args ...string) {
		t.Helper()
		if got := rig.Run("sqlbus", append([]string{"types"}, args...)...); got != want {
			t.Errorf("types %q printed\n%swant\n%s", args, got, want)
		}
	}
	wheel := rig.File("Wheel.msg", "string<=8 name\ngeometry_msgs/Point32[<=2] contacts\nfloat64[3] load\n")
	rig.Refuses([]string{"sqlbus", "types", "add", wheel}, "Wheel.msg", "--package")
	expect("added rover/msg/Wheel\n", "add", "--package", "rover", wheel)
	expect("replaced rover/msg/Wheel\n", "add", "--package", "rover", wheel)
	expect("type,source,file,problem\nrover/msg/Wheel,added,"+wheel+",\n", "--format", "csv")
	expect("field,type,note\nname,string<=8,\ncontacts,geometry_msgs/msg/Point32[<=2],\n"+
		"contacts[].x,float32,\ncontacts[].y,float32,\ncontacts[].z,float32,\nload,float64[3],\n", "show", "rover/Wheel", "--format", "csv")
	if all := rig.Run("sqlbus", "types", "--all", "--format", "csv"); !strings.Contains(all, "\nsensor_msgs/msg/Imu,built-in,,\n") {
		t.Errorf("all types:\n%s", all)
	}
	expect("", "remove", "rover::msg::dds_::Wheel_")
	rig.Refuses([]string{"sqlbus", "types", "show", "rover/Wheel"}, "rover/Wheel is unknown")
	rig.Refuses([]string{"sqlbus", "types", "remove", "sensor_msgs/Imu"}, "not among the added types")
	rig.Refuses([]string{"sqlbus", "types", "delete"}, "delete")

	mixed := rig.File("a.idl", "struct A { @key long id; }; struct B { long double d; };")
	rig.Refuses([]string{"sqlbus", "types", "add", mixed}, "left out B: ", "stored 1 of 2 types")
	expect("field,type,note\nid,int32,key\n", "show", "A", "--format", "csv")
	printed := rig.File("printed.idl", rig.Run("sqlbus", "types", "show", "--idl", "A"))
	expect("replaced A\n", "add", printed)
}
