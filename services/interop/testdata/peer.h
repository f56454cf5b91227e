// What the peers share, and what each stack must add. README.md has the command line and the line protocol.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

// Options are the arguments after the topic, each NAME or NAME=VALUE.
struct Options {
  bool publish;
  std::multimap<std::string, std::string> given;

  bool has(const std::string &name) const { return given.count(name) > 0; }
  std::string text(const std::string &name, const std::string &otherwise = "") const;
  long number(const std::string &name, long otherwise = 0) const;
  std::vector<std::string> all(const std::string &name) const;
};

// Value is a sample in the protocol's terms. Types without such fields make their values from id and count.
struct Value {
  int id = 0;
  int count = 0;
  std::vector<uint8_t> data;
  bool intact = true;  // its other fields have the values that every peer gives them
};

enum class Change { write, dispose, unregister };

class Writer {
 public:
  virtual ~Writer() = default;
  virtual void publish(Change change, Value &value) = 0;
  virtual void assertLiveliness() = 0;
  virtual void awaitAcknowledgments() = 0;
};

class Reader {
 public:
  virtual ~Reader() = default;
  // Reports all that has arrived.
  virtual void take() = 0;
};

class Participant {
 public:
  virtual ~Participant() = default;
  virtual Writer *newWriter(const std::string &topic, const Options &options) = 0;
  virtual Reader *newReader(const std::string &topic, const Options &options) = 0;
};

// Each stack defines this. The participant owns its endpoints.
std::unique_ptr<Participant> join();

constexpr int patienceSeconds = 40;

void say(const std::string &line);
void sayCount(const std::string &what, int count);
void saySample(const Value &value);
void sayLiveliness(int alive, int lapsedChange);
void sayIncompatible(int policy);
[[noreturn]] void fail(const std::string &why);

// The key of the type Named.
std::string nameOf(int id);
int idOf(const std::string &name);
