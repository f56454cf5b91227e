// The peer on Cyclone DDS's C API.
#include <dds/dds.h>

#include "cyclone_samples.h"
#include "peer.h"

static dds_return_t must(dds_return_t result, const char *what) {
  if (result < 0) fail(std::string(what) + ": " + dds_strretcode(result));
  return result;
}

using Qos = std::unique_ptr<dds_qos_t, decltype(&dds_delete_qos)>;
using Listener = std::unique_ptr<dds_listener_t, decltype(&dds_delete_listener)>;

// Cyclone takes from one set of policies those that apply to a publisher, subscriber, writer or reader.
static Qos qosOf(const Options &o) {
  Qos owner(dds_create_qos(), dds_delete_qos);
  auto qos = owner.get();
  auto span = [&](const char *name) { return o.has(name) ? DDS_MSECS(o.number(name)) : DDS_INFINITY; };
  auto history = o.has("depth") ? DDS_HISTORY_KEEP_LAST : DDS_HISTORY_KEEP_ALL;
  static const std::map<std::string, dds_liveliness_kind_t> liveliness = {
      {"automatic", DDS_LIVELINESS_AUTOMATIC},
      {"participant", DDS_LIVELINESS_MANUAL_BY_PARTICIPANT},
      {"topic", DDS_LIVELINESS_MANUAL_BY_TOPIC}};

  dds_qset_reliability(qos, o.has("best-effort") ? DDS_RELIABILITY_BEST_EFFORT : DDS_RELIABILITY_RELIABLE, DDS_SECS(patienceSeconds));
  dds_qset_history(qos, history, o.number("depth", 1));
  dds_qset_deadline(qos, span("deadline"));
  dds_qset_liveliness(qos, liveliness.at(o.text("liveliness", "automatic")), span("lease"));
  dds_qset_lifespan(qos, span("lifespan"));
  dds_qset_latency_budget(qos, DDS_MSECS(o.number("latency-budget")));
  dds_qset_time_based_filter(qos, DDS_MSECS(o.number("spacing")));
  dds_qset_writer_data_lifecycle(qos, o.has("autodispose"));
  if (o.has("transient-local")) {
    dds_qset_durability(qos, DDS_DURABILITY_TRANSIENT_LOCAL);
    // This, and not the history, is what Cyclone keeps for late readers.
    dds_qset_durability_service(qos, 0, history, o.number("depth", 1), DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED);
  }
  if (o.has("exclusive")) {
    dds_qset_ownership(qos, DDS_OWNERSHIP_EXCLUSIVE);
    dds_qset_ownership_strength(qos, o.number("strength"));
  }
  if (o.has("by-source-time")) dds_qset_destination_order(qos, DDS_DESTINATIONORDER_BY_SOURCE_TIMESTAMP);
  if (o.has("presentation")) dds_qset_presentation(qos, DDS_PRESENTATION_TOPIC, true, true);
  if (o.has("partition")) {
    auto names = o.all("partition");
    std::vector<const char *> pointers;
    for (auto &name : names) pointers.push_back(name.c_str());
    dds_qset_partition(qos, pointers.size(), pointers.data());
  }
  return owner;
}

static Listener newListener(void *argument) {
  Listener owner(dds_create_listener(argument), dds_delete_listener);
  auto listener = owner.get();
  auto matched = [](dds_entity_t, auto status, void *) { sayCount("matched", status.current_count); };
  auto incompatible = [](dds_entity_t, auto status, void *) { sayIncompatible(status.last_policy_id); };
  auto missed = [](dds_entity_t, auto, void *) { say("deadline missed"); };
  dds_lset_publication_matched(listener, matched);
  dds_lset_subscription_matched(listener, matched);
  dds_lset_offered_incompatible_qos(listener, incompatible);
  dds_lset_requested_incompatible_qos(listener, incompatible);
  dds_lset_requested_deadline_missed(listener, missed);
  dds_lset_liveliness_changed(listener, [](dds_entity_t, auto status, void *) { sayLiveliness(status.alive_count, status.not_alive_count_change); });
  return owner;
}

struct CycloneWriter : Writer {
  const Type *type;
  dds_entity_t writer, asserted;

  void publish(Change change, Value &value) override {
    auto call = change == Change::write ? dds_write : change == Change::dispose ? dds_dispose : dds_unregister_instance;
    type->make(value, [&](const void *sample) { must(call(writer, sample), "publish"); });
  }

  void assertLiveliness() override { must(dds_assert_liveliness(asserted), "assert"); }

  void awaitAcknowledgments() override { must(dds_wait_for_acks(writer, DDS_SECS(patienceSeconds)), "flush"); }
};

struct CycloneReader : Reader {
  const Type *type;
  dds_entity_t reader;

  void take() override { takeFrom(reader); }

  // A listener can be called before the reader's handle is returned, so it passes the handle in.
  void takeFrom(dds_entity_t from) {
    void *sample = nullptr;
    dds_sample_info_t info;
    while (must(dds_take(from, &sample, &info, 1, 1), "take") > 0) {
      Value value = type->read(sample);
      if (info.valid_data) saySample(value);
      if (info.instance_state == DDS_IST_NOT_ALIVE_DISPOSED) sayCount("disposed", value.id);
      if (info.instance_state == DDS_IST_NOT_ALIVE_NO_WRITERS) sayCount("unregistered", value.id);
      dds_return_loan(from, &sample, 1);
      sample = nullptr;
    }
  }
};

class CycloneParticipant : public Participant {
  dds_entity_t participant = must(dds_create_participant(0, nullptr, nullptr), "participant");
  std::vector<std::unique_ptr<Writer>> writers;
  std::vector<std::unique_ptr<Reader>> readers;

  dds_entity_t newTopic(const std::string &name, const Type *type) {
    return must(dds_create_topic(participant, type->descriptor, name.c_str(), nullptr, nullptr), "topic");
  }

 public:
  ~CycloneParticipant() override { dds_delete(participant); }

  Writer *newWriter(const std::string &topic, const Options &o) override {
    auto w = new CycloneWriter;
    writers.emplace_back(w);
    w->type = &types.at(o.text("type", "Numbered"));
    auto qos = qosOf(o);
    auto publisher = must(dds_create_publisher(participant, qos.get(), nullptr), "publisher");
    w->writer = must(dds_create_writer(publisher, newTopic(topic, w->type), qos.get(), newListener(w).get()), "writer");
    w->asserted = o.text("liveliness") == "participant" ? participant : w->writer;
    return w;
  }

  Reader *newReader(const std::string &topic, const Options &o) override {
    auto r = new CycloneReader;
    readers.emplace_back(r);
    r->type = &types.at(o.text("type", "Numbered"));
    auto qos = qosOf(o);
    auto listener = newListener(r);
    if (!o.has("hold")) {
      dds_lset_data_available(listener.get(), [](dds_entity_t from, void *self) { static_cast<CycloneReader *>(self)->takeFrom(from); });
    }
    auto subscriber = must(dds_create_subscriber(participant, qos.get(), nullptr), "subscriber");
    r->reader = must(dds_create_reader(subscriber, newTopic(topic, r->type), qos.get(), listener.get()), "reader");
    return r;
  }
};

std::unique_ptr<Participant> join() { return std::make_unique<CycloneParticipant>(); }
