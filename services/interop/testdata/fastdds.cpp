// The peer on Fast DDS's C++ API.
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>

#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/DataWriterListener.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/DataReaderListener.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>

#include "fastdds_samples.h"
#include "peer.h"

using namespace eprosima::fastdds::dds;
using eprosima::fastrtps::Duration_t;
using eprosima::fastrtps::types::ReturnCode_t;

static void must(ReturnCode_t result, const char *what) {
  if (result != ReturnCode_t::RETCODE_OK) fail(std::string(what) + ": return code " + std::to_string(result()));
}

template <class T>
static T *must(T *made, const char *what) {
  if (!made) fail(std::string("cannot make the ") + what);
  return made;
}

static Duration_t milliseconds(long n) { return {int32_t(n / 1000), uint32_t(n % 1000 * 1000000)}; }

template <class Qos>
static Qos groupQos(const Options &o) {
  Qos qos;
  for (auto &name : o.all("partition")) qos.partition().push_back(name.c_str());
  if (o.has("presentation")) {
    qos.presentation().access_scope = TOPIC_PRESENTATION_QOS;
    qos.presentation().coherent_access = qos.presentation().ordered_access = true;
  }
  return qos;
}

template <class Qos>
static Qos endpointQos(const Options &o) {
  static const std::map<std::string, LivelinessQosPolicyKind> liveliness = {
      {"automatic", AUTOMATIC_LIVELINESS_QOS},
      {"participant", MANUAL_BY_PARTICIPANT_LIVELINESS_QOS},
      {"topic", MANUAL_BY_TOPIC_LIVELINESS_QOS}};
  Qos qos;
  qos.reliability().kind = o.has("best-effort") ? BEST_EFFORT_RELIABILITY_QOS : RELIABLE_RELIABILITY_QOS;
  qos.reliability().max_blocking_time = {patienceSeconds, 0};
  qos.durability().kind = o.has("transient-local") ? TRANSIENT_LOCAL_DURABILITY_QOS : VOLATILE_DURABILITY_QOS;
  qos.history().kind = o.has("depth") ? KEEP_LAST_HISTORY_QOS : KEEP_ALL_HISTORY_QOS;
  qos.history().depth = o.number("depth", 1);
  qos.liveliness().kind = liveliness.at(o.text("liveliness", "automatic"));
  qos.latency_budget().duration = milliseconds(o.number("latency-budget"));
  if (o.has("lease")) {
    qos.liveliness().lease_duration = milliseconds(o.number("lease"));
    qos.liveliness().announcement_period = milliseconds(o.number("lease") / 5);
  }
  if (o.has("deadline")) qos.deadline().period = milliseconds(o.number("deadline"));
  if (o.has("lifespan")) qos.lifespan().duration = milliseconds(o.number("lifespan"));
  if (o.has("exclusive")) qos.ownership().kind = EXCLUSIVE_OWNERSHIP_QOS;
  if (o.has("by-source-time")) qos.destination_order().kind = BY_SOURCE_TIMESTAMP_DESTINATIONORDER_QOS;
  qos.endpoint().history_memory_policy = eprosima::fastrtps::rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
  qos.data_sharing().off();
  return qos;
}

struct FastWriter : Writer, DataWriterListener {
  const Type *type;
  DataWriter *writer;

  void publish(Change change, Value &value) override {
    auto sample = type->make(value);
    switch (change) {
      case Change::write: return must(writer->write(sample.get(), HANDLE_NIL), "write");
      case Change::dispose: return must(writer->dispose(sample.get(), HANDLE_NIL), "dispose");
      case Change::unregister: return must(writer->unregister_instance(sample.get(), HANDLE_NIL), "unregister");
    }
  }

  // For liveliness by participant, this call asserts the participant.
  void assertLiveliness() override { must(writer->assert_liveliness(), "assert"); }

  void awaitAcknowledgments() override { must(writer->wait_for_acknowledgments({patienceSeconds, 0}), "flush"); }

  void on_publication_matched(DataWriter *, const PublicationMatchedStatus &status) override {
    sayCount("matched", status.current_count);
  }

  void on_offered_incompatible_qos(DataWriter *, const OfferedIncompatibleQosStatus &status) override {
    sayIncompatible(status.last_policy_id);
  }
};

struct FastReader : Reader, DataReaderListener {
  const Type *type;
  DataReader *reader;
  bool hold;
  // The end of an instance comes without its key.
  std::map<InstanceHandle_t, int> ids;

  void take() override { takeFrom(reader); }

  // A listener can be called before the reader is returned, so it passes the reader in.
  void takeFrom(DataReader *from) {
    std::shared_ptr<void> sample(from->type()->createData(), [from](void *data) { from->type()->deleteData(data); });
    SampleInfo info;
    while (from->take_next_sample(sample.get(), &info) == ReturnCode_t::RETCODE_OK) {
      if (info.valid_data) {
        Value value = type->read(sample.get());
        ids[info.instance_handle] = value.id;
        saySample(value);
      }
      int id = ids.count(info.instance_handle) ? ids[info.instance_handle] : -1;
      if (info.instance_state == NOT_ALIVE_DISPOSED_INSTANCE_STATE) sayCount("disposed", id);
      if (info.instance_state == NOT_ALIVE_NO_WRITERS_INSTANCE_STATE) sayCount("unregistered", id);
    }
  }

  void on_data_available(DataReader *from) override {
    if (!hold) takeFrom(from);
  }

  void on_subscription_matched(DataReader *, const SubscriptionMatchedStatus &status) override {
    sayCount("matched", status.current_count);
  }

  void on_requested_incompatible_qos(DataReader *, const RequestedIncompatibleQosStatus &status) override {
    sayIncompatible(status.last_policy_id);
  }

  void on_requested_deadline_missed(DataReader *, const RequestedDeadlineMissedStatus &) override {
    say("deadline missed");
  }

  void on_liveliness_changed(DataReader *, const LivelinessChangedStatus &status) override {
    sayLiveliness(status.alive_count, status.not_alive_count_change);
  }
};

class FastParticipant : public Participant {
  DomainParticipant *participant;
  std::vector<std::unique_ptr<Writer>> writers;
  std::vector<std::unique_ptr<Reader>> readers;

  Topic *newTopic(const std::string &name, const Type *type) {
    TypeSupport support(type->support());
    must(support.register_type(participant), "type");
    return must(participant->create_topic(name, support.get_type_name(), TOPIC_QOS_DEFAULT), "topic");
  }

 public:
  FastParticipant() {
    // Shared memory would reach beyond the network namespace, and leave files behind.
    DomainParticipantQos qos;
    qos.transport().use_builtin_transports = false;
    qos.transport().user_transports.push_back(std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>());
    participant = must(DomainParticipantFactory::get_instance()->create_participant(0, qos), "participant");
  }

  ~FastParticipant() override {
    participant->delete_contained_entities();
    DomainParticipantFactory::get_instance()->delete_participant(participant);
  }

  Writer *newWriter(const std::string &topic, const Options &o) override {
    auto w = new FastWriter;
    writers.emplace_back(w);
    w->type = &types.at(o.text("type", "Numbered"));
    auto qos = endpointQos<DataWriterQos>(o);
    qos.ownership_strength().value = o.number("strength");
    qos.writer_data_lifecycle().autodispose_unregistered_instances = o.has("autodispose");
    if (o.has("heartbeat")) qos.reliable_writer_qos().times.heartbeatPeriod = milliseconds(o.number("heartbeat"));
    if (o.has("room")) {
      auto &limits = qos.resource_limits();
      limits.max_samples_per_instance = o.number("room");
      limits.max_samples = limits.max_instances * limits.max_samples_per_instance;
    }
    auto publisher = must(participant->create_publisher(groupQos<PublisherQos>(o)), "publisher");
    w->writer = must(publisher->create_datawriter(newTopic(topic, w->type), qos, w), "writer");
    return w;
  }

  Reader *newReader(const std::string &topic, const Options &o) override {
    auto r = new FastReader;
    readers.emplace_back(r);
    r->type = &types.at(o.text("type", "Numbered"));
    r->hold = o.has("hold");
    auto qos = endpointQos<DataReaderQos>(o);
    qos.time_based_filter().minimum_separation = milliseconds(o.number("spacing"));
    auto subscriber = must(participant->create_subscriber(groupQos<SubscriberQos>(o)), "subscriber");
    r->reader = must(subscriber->create_datareader(newTopic(topic, r->type), qos, r), "reader");
    return r;
  }
};

std::unique_ptr<Participant> join() { return std::make_unique<FastParticipant>(); }
