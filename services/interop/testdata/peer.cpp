// The command line and the line protocol, for either stack.
#include "peer.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <thread>

std::string Options::text(const std::string &name, const std::string &otherwise) const {
  return has(name) ? given.find(name)->second : otherwise;
}

long Options::number(const std::string &name, long otherwise) const {
  return has(name) ? std::stol(text(name)) : otherwise;
}

std::vector<std::string> Options::all(const std::string &name) const {
  std::vector<std::string> values;
  for (auto [at, end] = given.equal_range(name); at != end; ++at) values.push_back(at->second);
  return values;
}

// One call of stdio, whose lock keeps the lines of the stack's threads apart.
void say(const std::string &line) { std::printf("%s\n", line.c_str()); }

void sayCount(const std::string &what, int count) { say(what + " " + std::to_string(count)); }

void fail(const std::string &why) {
  std::fprintf(stderr, "%s\n", why.c_str());
  std::_Exit(1);
}

static std::vector<uint8_t> pattern(int count, size_t size) {
  std::vector<uint8_t> data(size);
  for (size_t i = 0; i < size; i++) data[i] = (i + count) % 251;
  return data;
}

void saySample(const Value &value) {
  std::ostringstream line;
  line << (value.intact && value.data == pattern(value.count, value.data.size()) ? "sample " : "corrupt ");
  line << value.id << " " << value.count << " " << value.data.size();
  say(line.str());
}

void sayLiveliness(int alive, int lapsedChange) {
  if (lapsedChange > 0) say("lapsed");
  sayCount("alive", alive);
}

void sayIncompatible(int policy) {
  // Both stacks number the policies as the DDS specification does.
  static const std::map<int, std::string> names = {
      {2, "durability"}, {4, "deadline"}, {6, "ownership"}, {8, "liveliness"}, {11, "reliability"}};
  say("incompatible " + (names.count(policy) ? names.at(policy) : std::to_string(policy)));
}

static const std::string namePrefix = "a key too long to be its own hash ";

std::string nameOf(int id) { return namePrefix + std::to_string(id); }

int idOf(const std::string &name) { return std::stoi(name.substr(namePrefix.size())); }

struct Endpoints {
  std::vector<Writer *> writers;
  std::vector<Reader *> readers;

  void publish(Change change, int id, int count = 0, size_t size = 0) {
    Value value{id, count, pattern(count, size)};
    for (auto writer : writers) writer->publish(change, value);
  }

  void stream(int id, int samples, int hertz) {
    auto next = std::chrono::steady_clock::now();
    for (int count = 1; count <= samples; count++) {
      publish(Change::write, id, count);
      std::this_thread::sleep_until(next += std::chrono::microseconds(1000000 / hertz));
    }
  }

  void obey(const std::string &line) {
    std::string verb;
    int a = 0, b = 0, c = 0;
    std::istringstream(line) >> verb >> a >> b >> c;
    if (verb == "write") {
      publish(Change::write, a, b, c);
    } else if (verb == "stream") {
      stream(a, b, c);
    } else if (verb == "dispose") {
      publish(Change::dispose, a);
    } else if (verb == "unregister") {
      publish(Change::unregister, a);
    } else if (verb == "assert") {
      for (auto writer : writers) writer->assertLiveliness();
    } else if (verb == "flush") {
      for (auto writer : writers) writer->awaitAcknowledgments();
    } else if (verb == "take") {
      for (auto reader : readers) reader->take();
    } else {
      fail("unknown command: " + line);
    }
  }
};

int main(int argc, char **argv) {
  if (argc < 3) fail("usage: peer pub|sub TOPIC [OPTION[=VALUE]]...");
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  Options options{std::string(argv[1]) == "pub", {}};
  for (int i = 3; i < argc; i++) {
    std::string word = argv[i];
    size_t sign = word.find('=');
    options.given.emplace(word.substr(0, sign), sign == word.npos ? "" : word.substr(sign + 1));
  }

  auto participant = join();
  Endpoints endpoints;
  for (int i = 0; i < options.number("topics", 1); i++) {
    std::string topic = argv[2] + (options.has("topics") ? std::to_string(i) : "");
    if (options.publish) {
      endpoints.writers.push_back(participant->newWriter(topic, options));
    } else {
      endpoints.readers.push_back(participant->newReader(topic, options));
    }
  }
  say("ready");
  for (std::string line; std::getline(std::cin, line); say("done")) endpoints.obey(line);
}
