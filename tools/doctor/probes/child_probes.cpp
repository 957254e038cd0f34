#include "tools/doctor/probes/child_probes.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "benchmarks/worker/protocol.h"
#include "benchmarks/worker/worker_process.h"
#include "text/codec_definition.h"
#include "tools/doctor/probes/gathering.h"

namespace trainmark::doctor {

enum class Subject : uint8_t {
  kDriver,
  kHealth,
  kLibraries,
  kCollectives,
  kTrial,
  kLoad,
  kLearning
};

/// A probe answers this with that subject's facts: so far as its progress, and whole as its
/// outcome.
struct ProbeRequest {
  Subject subject = Subject::kDriver;
  /// This names the GPU of kTrial, kLoad and kLearning. It is empty for the CPU.
  std::string uuid;
  bool with_nccl = false;
};

namespace {

void fail(ProbeStatus& probe, Ending ending, std::string cause) {
  probe.ending = ending;
  probe.cause = std::move(cause);
}

template <class Facts>
void answer(const std::function<void(Facts&, const Announce&)>& gather) {
  Facts facts;
  try {
    gather(facts, [&](std::string_view step) {
      facts.probe.step = step;
      protocol::send_progress(facts);
    });
  } catch (const GpuError& error) {
    facts.probe = {Ending::kGpuError, facts.probe.step, error.cause,
                   error.cure,        error.source,     error.code};
  } catch (const OutOfMemory& error) {
    fail(facts.probe, Ending::kOutOfMemory, error.what());
  } catch (const std::exception& error) {
    fail(facts.probe, Ending::kThrew, error.what());
  }
  protocol::send_outcome(facts);
}

GpuInfo card_with(const std::string& uuid) {
  const std::vector<GpuInfo> listed = list_gpus();
  const auto found = std::ranges::find(listed, uuid, &GpuInfo::uuid);
  if (found == listed.end()) throw std::runtime_error("the device has gone");
  return *found;
}

/// Returns the GPU with that UUID, or the CPU if it is empty. The GPU is not autotuned, so that
/// doctor writes no cache.
Device device_with(const std::string& uuid, Math math) {
  // More threads would only wait for each other on so small a network.
  if (uuid.empty()) return {.threads = 1};
  return {.gpu = Gpu{.info = card_with(uuid)}, .options = {.math = math}, .untuned = true};
}

template <class Facts>
void answer_on_device(void (*gather)(Backend&, Facts&, const Announce&), const std::string& uuid,
                      Math math, const BackendFactory& make_backend) {
  answer<Facts>([&](Facts& facts, const Announce& announce) {
    announce("opening the device");
    gather(*make_backend(device_with(uuid, math), nullptr), facts, announce);
  });
}

class ChildProbes : public Probes {
 public:
  explicit ChildProbes(int step_seconds) : step_seconds_(step_seconds) {}

  MachineFacts machine() override { return machine_facts(); }
  DriverFacts driver() override { return ask<DriverFacts>({Subject::kDriver}); }
  HealthFacts health() override { return ask<HealthFacts>({Subject::kHealth}); }
  LibraryFacts libraries() override { return ask<LibraryFacts>({Subject::kLibraries}); }
  CollectiveFacts collectives(bool with_nccl) override {
    return ask<CollectiveFacts>({.subject = Subject::kCollectives, .with_nccl = with_nccl});
  }
  TrialFacts trial(const CardFacts& card) override {
    return ask<TrialFacts>({Subject::kTrial, card.uuid});
  }
  LoadFacts load(const CardFacts& card) override {
    return ask<LoadFacts>({Subject::kLoad, card.uuid});
  }
  LearningFacts learning(const std::optional<CardFacts>& card) override {
    return ask<LearningFacts>({Subject::kLearning, card ? card->uuid : ""});
  }

 private:
  /// Returns what the child had found, even if it then crashed or hung.
  template <class Facts>
  Facts ask(const ProbeRequest& request) const {
    Facts facts{.probe = {.step = "starting"}};
    // Each step has the same time, whether the child is busy or idle.
    const TimeLimits limits{.idle_seconds = std::numeric_limits<double>::infinity(),
                            .first_step_seconds = static_cast<double>(step_seconds_)};
    Worker<Facts, Facts> child({.arguments = {std::string(kProbeArgument)}, .limits = limits},
                               request, [&](const Facts& so_far) { facts = so_far; });
    // A sick driver can hang a process as it exits, so the child's exit is not awaited.
    while (child.running() && !child.outcome()) child.poll();
    if (child.outcome()) return *child.outcome();

    facts.probe.code = child.exit_status().value_or(0);
    if (child.state() == WorkerState::kExited) {
      std::string cause = "its process " + child.describe_end();
      if (!child.last_output().empty())
        cause += fmt::format(" after printing \"{:.300}\"", child.last_output());
      fail(facts.probe, Ending::kCrashed, cause);
    } else {
      fail(facts.probe, Ending::kHung, fmt::format("there was no answer for {} s", step_seconds_));
    }
    return facts;
  }

  int step_seconds_;
};

}  // namespace

std::unique_ptr<Probes> child_probes(int step_seconds) {
  return std::make_unique<ChildProbes>(step_seconds);
}

int probe_main(const BackendFactory& make_backend) {
  const auto request = protocol::receive_request<ProbeRequest>();
  switch (request.subject) {
    case Subject::kDriver:
      answer<DriverFacts>(gather_driver);
      break;
    case Subject::kHealth:
      answer<HealthFacts>(gather_health);
      break;
    case Subject::kLibraries:
      answer<LibraryFacts>(gather_libraries);
      break;
    case Subject::kCollectives:
      answer<CollectiveFacts>([&](CollectiveFacts& facts, const Announce& announce) {
        gather_collectives(request.with_nccl, facts, announce);
      });
      break;
    case Subject::kTrial:
      // In TF32, a sound card might miss a known answer through rounding.
      answer_on_device(run_trials, request.uuid, Math::kFp32, make_backend);
      break;
    case Subject::kLoad:
      answer<LoadFacts>([&](LoadFacts& facts, const Announce& announce) {
        load_card(card_with(request.uuid), facts, announce);
      });
      break;
    case Subject::kLearning:
      answer_on_device(learn_digits, request.uuid, Math::kTf32, make_backend);
      break;
  }
  return 0;
}

}  // namespace trainmark::doctor
