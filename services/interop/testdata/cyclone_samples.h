// The types of the Cyclone DDS peer, and the values that it gives them.
#pragma once

#include <functional>

#include "cyclone_types.h"
#include "imu.h"
#include "peer.h"
#include "simple.h"

using namespace std::string_literals;

// Samples point into their maker's stack, so they are lent to a function and not returned.
using Use = std::function<void(const void *sample)>;

struct Type {
  const dds_topic_descriptor_t *descriptor;
  void (*make)(Value &value, const Use &use);
  Value (*read)(const void *sample);
};

template <class Sequence, class Elements>
void lend(Sequence &sequence, Elements &elements) {
  sequence._length = sequence._maximum = std::size(elements);
  sequence._buffer = std::data(elements);
}

inline char *text(const char *literal) { return const_cast<char *>(literal); }

inline void setKey(int32_t &key, int id, std::string &) { key = id; }
inline void setKey(char *&key, int id, std::string &storage) { key = (storage = nameOf(id)).data(); }
inline int idOf(int32_t key) { return key; }

// It sets the protocol's three fields, and leaves the others as given.
template <class T>
void makeFrom(T sample, Value &value, const Use &use) {
  std::string name;
  setKey(sample.id, value.id, name);
  sample.count = value.count;
  lend(sample.data, value.data);
  use(&sample);
}

template <class T>
void makeSimple(Value &value, const Use &use) { makeFrom(T{}, value, use); }

template <class T>
Value readSimple(const void *untyped) {
  auto &sample = *static_cast<const T *>(untyped);
  return {idOf(sample.id), sample.count, {sample.data._buffer, sample.data._buffer + sample.data._length}};
}

inline char *words[] = {text("one"), text("")};

template <class Sequence>
bool areTheWords(const Sequence &s) { return s._length == 2 && s._buffer[0] == "one"s && s._buffer[1] == ""s; }

inline void makeVaried(Value &value, const Use &use) {
  interop_Pair pairs[] = {{1, 2.5}, {3, 4.5}};
  interop_Varied v = {0, 0, {}, true, INT64_MIN, 65535, 0.1f, text("grüße"), interop_BLUE, {255, -1.5}, {1, -2, 3}};
  lend(v.words, words);
  lend(v.pairs, pairs);
  makeFrom(v, value, use);
}

inline Value readVaried(const void *untyped) {
  auto &v = *static_cast<const interop_Varied *>(untyped);
  auto is = [](const interop_Pair &pair, int small, double large) { return pair.small == small && pair.large == large; };
  Value value = readSimple<interop_Varied>(untyped);
  value.intact = v.flag && v.i64 == INT64_MIN && v.u16 == 65535 && v.f32 == 0.1f && v.text == "grüße"s && v.colour == interop_BLUE &&
                 is(v.pair, 255, -1.5) && v.triple[0] == 1 && v.triple[1] == -2 && v.triple[2] == 3 && areTheWords(v.words) &&
                 v.pairs._length == 2 && is(v.pairs._buffer[0], 1, 2.5) && is(v.pairs._buffer[1], 3, 4.5);
  return value;
}

inline void makeSparse(Value &value, const Use &use) {
  double present = 2.5;
  cyclone_Sparse sparse = {0, 0, {}, &present, nullptr};
  lend(sparse.words, words);
  makeFrom(sparse, value, use);
}

inline Value readSparse(const void *untyped) {
  auto &sparse = *static_cast<const cyclone_Sparse *>(untyped);
  Value value = readSimple<cyclone_Sparse>(untyped);
  value.intact = sparse.present && *sparse.present == 2.5 && !sparse.absent && areTheWords(sparse.words);
  return value;
}

inline void makeImu(Value &value, const Use &use) {
  sensor_msgs_msg_dds__Imu_ imu{};
  imu.header = {{1700000000 + value.count, 123456789}, text("imu_link")};
  imu.orientation = {0.1, 0.2, 0.3, 0.9};
  imu.angular_velocity = {1.5, 2.5, 3.5};
  imu.linear_acceleration = {-0.25, 0.5, 9.81};
  imu.linear_acceleration_covariance[8] = 0.04;
  use(&imu);
}

// The count picks the union's case, and an odd one has the optional members.
inline void makeRich(Value &value, const Use &use) {
  uint8_t bytes[] = {0, 1, 255};
  int32_t numbers[] = {1, -2, 3}, maybe = 42;
  cyclone_Point path[] = {{1, 2}, {3, 4.5}}, somewhere = {7, 8};
  cyclone_Rich rich = {
      {value.id}, true, 'q', 255, -128, -32768, 65535, INT32_MIN, UINT32_MAX, INT64_MIN, UINT64_MAX, 0.1f, -2.5e-7,
      text("grüße"), "eight ch", cyclone_BROKEN, {1.5, -2.5}, {3, text("beta")}, {-4, 99.5}, {0.5, 1.5, 2.5}, {{1, 2}, {3, 4}}};
  lend(rich.bytes, bytes);
  lend(rich.numbers, numbers);
  lend(rich.words, words);
  lend(rich.path, path);
  switch (rich.reading._d = value.count) {
    case 1: rich.reading._u.whole = -7; break;
    case 2: case 3: rich.reading._u.text = text("high"); break;
    default: rich.reading._u.place = {5, 6};
  }
  if (value.count % 2) {
    rich.maybe = &maybe;
    rich.somewhere = &somewhere;
  }
  use(&rich);
}

inline void makeChanging(Value &value, const Use &use) {
  int32_t numbers[] = {1, -2, 3}, maybe = 42;
  double doubles[] = {0.5, -1.5};
  cyclone_Changing changing = {text("grüße"), value.id, 255, -2.5e-7};
  lend(changing.numbers, numbers);
  lend(changing.doubles, doubles);
  lend(changing.words, words);
  changing.version = {3, text("beta")};
  changing.hashed = -9;
  changing.maybe = value.count % 2 ? &maybe : nullptr;
  use(&changing);
}

inline const std::map<std::string, Type> types = {
    {"Numbered", {&interop_Numbered_desc, makeSimple<interop_Numbered>, readSimple<interop_Numbered>}},
    {"Named", {&interop_Named_desc, makeSimple<interop_Named>, readSimple<interop_Named>}},
    {"Keyless", {&interop_Keyless_desc, makeSimple<interop_Keyless>, readSimple<interop_Keyless>}},
    {"Varied", {&interop_Varied_desc, makeVaried, readVaried}},
    {"Sparse", {&cyclone_Sparse_desc, makeSparse, readSparse}},
    {"Imu", {&sensor_msgs_msg_dds__Imu__desc, makeImu, nullptr}},
    {"Rich", {&cyclone_Rich_desc, makeRich, nullptr}},
    {"Changing", {&cyclone_Changing_desc, makeChanging, nullptr}},
};
