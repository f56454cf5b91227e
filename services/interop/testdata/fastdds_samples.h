// The types of the Fast DDS peer, and the values that it gives them.
#pragma once

// The generated sources are compiled here, so that the stack's headers are parsed only once.
#include "fastdds_types.cxx"
#include "fastdds_typesPubSubTypes.cxx"
#include "imu.cxx"
#include "imuPubSubTypes.cxx"
#include "peer.h"
#include "simple.cxx"
#include "simplePubSubTypes.cxx"

struct Type {
  eprosima::fastdds::dds::TopicDataType *(*support)();
  std::shared_ptr<void> (*make)(const Value &value);
  Value (*read)(const void *sample);
};

template <class Support>
eprosima::fastdds::dds::TopicDataType *newSupport() { return new Support; }

inline void setKey(int32_t &key, int id) { key = id; }
inline void setKey(std::string &key, int id) { key = nameOf(id); }
inline int idOf(int32_t key) { return key; }

template <class T>
std::shared_ptr<void> makeSimple(const Value &value) {
  auto sample = std::make_shared<T>();
  setKey(sample->id(), value.id);
  sample->count(value.count);
  sample->data(value.data);
  return sample;
}

template <class T>
Value readSimple(const void *untyped) {
  auto &sample = *static_cast<const T *>(untyped);
  return {idOf(sample.id()), sample.count(), sample.data()};
}

inline interop::Pair pairOf(uint8_t small, double large) {
  interop::Pair pair;
  pair.small(small);
  pair.large(large);
  return pair;
}

inline std::shared_ptr<void> makeVaried(const Value &value) {
  auto v = std::static_pointer_cast<interop::Varied>(makeSimple<interop::Varied>(value));
  v->flag(true);
  v->i64(INT64_MIN);
  v->u16(65535);
  v->f32(0.1f);
  v->text("grüße");
  v->colour(interop::BLUE);
  v->pair(pairOf(255, -1.5));
  v->triple({1, -2, 3});
  v->words({"one", ""});
  v->pairs({pairOf(1, 2.5), pairOf(3, 4.5)});
  return v;
}

inline Value readVaried(const void *untyped) {
  Value value = readSimple<interop::Varied>(untyped);
  value.intact = *static_cast<const interop::Varied *>(untyped) == *std::static_pointer_cast<interop::Varied>(makeVaried(value));
  return value;
}

template <class Vector>
void setXYZ(Vector &vector, double x, double y, double z) {
  vector.x(x);
  vector.y(y);
  vector.z(z);
}

inline std::shared_ptr<void> makeImu(const Value &value) {
  auto imu = std::make_shared<sensor_msgs::msg::dds_::Imu_>();
  imu->header().stamp().sec(1700000000 + value.count);
  imu->header().stamp().nanosec(123456789);
  imu->header().frame_id("imu_link");
  setXYZ(imu->orientation(), 0.1, 0.2, 0.3);
  imu->orientation().w(0.9);
  setXYZ(imu->angular_velocity(), 1.5, 2.5, 3.5);
  setXYZ(imu->linear_acceleration(), -0.25, 0.5, 9.81);
  imu->linear_acceleration_covariance()[8] = 0.04;
  return imu;
}

inline fast::Point point(double x, double y) {
  fast::Point p;
  p.x(x);
  p.y(y);
  return p;
}

// The count picks the union's case.
inline std::shared_ptr<void> makeRich(const Value &value) {
  auto rich = std::make_shared<fast::Rich>();
  rich->id(value.id);
  rich->flag(true);
  rich->letter('q');
  rich->u8(255);
  rich->i8(-128);
  rich->i16(-32768);
  rich->u16(65535);
  rich->i32(INT32_MIN);
  rich->u32(UINT32_MAX);
  rich->i64(INT64_MIN);
  rich->u64(UINT64_MAX);
  rich->f32(0.1f);
  rich->f64(-2.5e-7);
  rich->text("grüße");
  rich->bounded("eight ch");
  rich->mode(fast::BROKEN);
  rich->origin(point(1.5, -2.5));
  rich->triple({0.5, 1.5, 2.5});
  rich->grid({{{1, 2}, {3, 4}}});
  rich->bytes({0, 1, 255});
  rich->numbers({1, -2, 3});
  rich->words({"one", ""});
  rich->path({point(1, 2), point(3, 4.5)});
  switch (value.count) {
    case 1: rich->reading().whole(-7); break;
    case 2: case 3: rich->reading().text("high"); break;
    default: rich->reading().place(point(5, 6));
  }
  rich->reading()._d() = value.count;
  rich->wide_letter(L'Ω');
  rich->wide(L"grüße 世界");
  rich->last(77);
  return rich;
}

inline const std::map<std::string, Type> types = {
    {"Numbered", {newSupport<interop::NumberedPubSubType>, makeSimple<interop::Numbered>, readSimple<interop::Numbered>}},
    {"Named", {newSupport<interop::NamedPubSubType>, makeSimple<interop::Named>, readSimple<interop::Named>}},
    {"Keyless", {newSupport<interop::KeylessPubSubType>, makeSimple<interop::Keyless>, readSimple<interop::Keyless>}},
    {"Varied", {newSupport<interop::VariedPubSubType>, makeVaried, readVaried}},
    {"Imu", {newSupport<sensor_msgs::msg::dds_::Imu_PubSubType>, makeImu, nullptr}},
    {"Rich", {newSupport<fast::RichPubSubType>, makeRich, nullptr}},
};
