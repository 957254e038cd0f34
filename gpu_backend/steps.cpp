#include "gpu_backend/steps.h"

#include "gpu_backend/captured_graph.h"
#include "gpu_backend/tasks.h"

namespace trainmark::gpu {
namespace {

class EagerStep final : public Step {
 public:
  EagerStep(const Context& context, const Schedule& schedule)
      : stream_(context.main_stream()), tasks_(context, stream_, schedule) {}

  void run() override {
    for (const auto& enqueue : tasks_.enqueue) enqueue(stream_);
    stream_.synchronize();
  }

 private:
  const Stream& stream_;
  Tasks tasks_;
};

/// Owns a CUDA event, which one stream records and others wait for. During a capture, each wait
/// becomes an edge of the graph.
class Event {
 public:
  Event() {
    CUevent event = nullptr;
    check(driver().cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "create an event");
    event_.reset(event, driver().cuEventDestroy);
  }
  void record(const Stream& stream) const {
    check(driver().cuEventRecord(event_.get(), stream.handle()), "record an event");
  }
  void make_wait(const Stream& stream) const {
    check(driver().cuStreamWaitEvent(stream.handle(), event_.get(), 0), "wait for an event");
  }

 private:
  Owned<CUevent> event_;
};

CapturedGraph capture(const Context& context, const Tasks& tasks, const Stream* collectives) {
  std::vector<Stream> streams = context.streams();
  const Stream& main = context.main_stream();
  const std::vector<Placement> plan =
      plan_streams(tasks.accesses, tasks.background, streams.size(), tasks.collective);
  if (collectives != nullptr) streams.push_back(*collectives);
  const std::vector<Event> finished(plan.size()), joins(streams.size());
  const Event fork;
  return {main, [&] {
            fork.record(main);
            for (size_t side = 1; side < streams.size(); ++side) fork.make_wait(streams[side]);
            for (size_t task = 0; task < plan.size(); ++task) {
              const Stream& stream = streams[plan[task].stream];
              for (const size_t earlier : plan[task].waits) finished[earlier].make_wait(stream);
              tasks.enqueue[task](stream);
              finished[task].record(stream);
            }
            for (size_t side = 1; side < streams.size(); ++side) {
              joins[side].record(streams[side]);
              joins[side].make_wait(main);
            }
          }};
}

class CapturedStep final : public Step {
 public:
  CapturedStep(const Context& context, const Schedule& schedule, const Stream* collectives)
      : tasks_(context, context.main_stream(), schedule),
        graph_(capture(context, tasks_, collectives)) {}
  void run() override { graph_.run(); }

 private:
  Tasks tasks_;
  CapturedGraph graph_;
};

}  // namespace

std::unique_ptr<Step> eager_step(const Context& context, const Schedule& schedule) {
  return std::make_unique<EagerStep>(context, schedule);
}

std::unique_ptr<Step> captured_step(const Context& context, const Schedule& schedule,
                                    const Stream* collectives) {
  return std::make_unique<CapturedStep>(context, schedule, collectives);
}

}  // namespace trainmark::gpu
