#include "tools/doctor/examination.h"

#include <algorithm>

namespace trainmark::doctor {
namespace {

class Examination {
 public:
  Examination(Probes& probes, Report report)
      : probes_(probes), report_(std::move(report)), chain_{.machine = probes.machine()} {}

  /// Checks everything from the bus to this build. Returns those of the wanted cards that are worth
  /// trying.
  std::vector<CardFacts> check_installation(std::optional<int> only_number) {
    chain_.driver = probes_.driver();
    report_(check_card(chain_));
    if (!card_present(chain_)) return {};
    read_health();
    if (!passes({check_driver(chain_)}) || !passes({check_devices(chain_)})) return {};
    chain_.libraries = probes_.libraries();
    if (!passes({check_cuda(chain_)})) return {};

    std::vector<CardFacts> cards;
    for (const CardFacts& card : chain_.driver.cards) {
      if (only_number.value_or(card.number) != card.number) continue;
      if (passes({check_capability(chain_, card)})) cards.push_back(card);
    }
    const bool libraries_sound = passes(check_libraries(chain_));
    if (!passes({check_build(chain_)}) || !libraries_sound) return {};
    return cards;
  }

  /// Returns nothing if the card failed.
  std::optional<TrialFacts> try_card(const CardFacts& card) {
    TrialFacts trial = probes_.trial(card);
    if (trial.probe.failed()) read_health();
    if (!passes(check_trials(chain_, card, trial))) return std::nullopt;
    return trial;
  }

  void check_all(Depth depth) {
    std::vector<std::optional<CardFacts>> devices;
    for (const CardFacts& card : check_installation(std::nullopt)) {
      if (depth == Depth::kInstallation) break;
      const std::optional<TrialFacts> trial = try_card(card);
      if (!trial) continue;
      report_(check_memory(card, *trial));
      report_(check_clocks(chain_.machine, card, probes_.load(card)));
      devices.emplace_back(card);
    }
    if (!chain_.driver.cards.empty()) std::ranges::for_each(check_health(chain_), report_);
    if (card_present(chain_)) std::ranges::for_each(check_gpu_conditions(chain_), report_);
    if (!chain_.machine.windows()) {
      std::ranges::for_each(check_collectives(probes_.collectives(!chain_.driver.cards.empty())),
                            report_);
    }
    std::ranges::for_each(check_cpu(chain_.machine), report_);
    if (depth < Depth::kWithLearning) return;
    if (chain_.machine.has_cpu_backend) devices.emplace_back();
    for (const auto& device : devices) {
      const LearningFacts learning = probes_.learning(device);
      if (device && check_learning(chain_, device, learning).status == Status::kFault)
        read_health();
      report_(check_learning(chain_, device, learning));
    }
  }

 private:
  /// A card shows many faults only once it has failed, so this is done again after a failure.
  void read_health() {
    const ProbeStatus& driver = chain_.driver.probe;
    const bool nvml_hangs = chain_.health.probe.ending == Ending::kHung ||
                            (driver.ending == Ending::kHung && driver.step == kNvmlStep);
    if (!nvml_hangs) chain_.health = probes_.health();
  }

  /// Reports the checks, and returns true if none is a fault.
  bool passes(const std::vector<Check>& checks) const {
    std::ranges::for_each(checks, report_);
    return std::ranges::count(checks, Status::kFault, &Check::status) == 0;
  }

  Probes& probes_;
  Report report_;
  Chain chain_;
};

}  // namespace

void examine(Probes& probes, Depth depth, const Report& report) {
  Examination(probes, report).check_all(depth);
}

std::string explain_gpu_failure(Probes& probes, std::optional<int> gpu_number, int mig_device) {
  std::string explanation;
  Examination examination(probes, [&](const Check& check) {
    if (check.status == Status::kFault && explanation.empty())
      explanation = check.found + ". " + check.fix;
  });
  for (const CardFacts& card : examination.check_installation(gpu_number)) {
    const bool wanted = mig_device == kWholeCard || mig_device == card.mig_device;
    if (wanted && explanation.empty()) examination.try_card(card);
  }
  return explanation;
}

}  // namespace trainmark::doctor
