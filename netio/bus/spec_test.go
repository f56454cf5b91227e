package bus

import (
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

func TestROSNamesAreAnnouncedInTheirDDSForm(t *testing.T) {
	spec := Spec{Topic: "/imu/data", TypeName: "sensor_msgs/msg/Imu", Type: &types.Type{Kind: types.Struct, Name: "Imu"}}
	if e, _ := new(Bus).endpoint(&spec, false); e.Topic != "rt/imu/data" || e.TypeName != "sensor_msgs::msg::dds_::Imu_" {
		t.Errorf("announced %s of type %s", e.Topic, e.TypeName)
	}
}
