#include "benchmarks/devices/device_choice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "platform/machine.h"
#include "platform/processor.h"
#include "text/usage_error.h"
#include "text/whole_number.h"

namespace trainmark {
namespace {

struct Wanted {
  bool cpu = false;
  bool gpus = false;
  /// Picks a single card, with all its MIG instances unless `mig_device` names one.
  std::optional<int> number;
  std::optional<int> mig_device;

  bool includes(const Gpu& gpu) const {
    return gpus && number.value_or(gpu.number) == gpu.number &&
           mig_device.value_or(gpu.mig_device) == gpu.mig_device;
  }
};

Wanted parse_selector(std::string_view selector) {
  if (selector.empty()) return {.cpu = true, .gpus = true};
  if (selector == "cpu") return {.cpu = true};
  if (selector == "gpu") return {.gpus = true};
  if (constexpr std::string_view kPrefix = "gpu:"; selector.starts_with(kPrefix)) {
    const std::string_view numbers = selector.substr(kPrefix.size());
    const size_t colon = numbers.find(':');
    const std::optional<int> number = whole_number(numbers.substr(0, colon), 0);
    if (number && colon == std::string_view::npos) return {.gpus = true, .number = number};
    if (const auto mig_device = whole_number(numbers.substr(colon + 1), 0); number && mig_device)
      return {.gpus = true, .number = number, .mig_device = mig_device};
  }
  throw UsageError(fmt::format(
      "there is no device '{}'. --device takes cpu, gpu, or gpu:N as nvidia-smi numbers them "
      "(gpu:N:M for a MIG instance).",
      selector));
}

GpuSurvey find_gpus(const JobRunner& run_job) {
  const Outcome outcome =
      run_job({.task = Task::kSurveyGpus, .name = "GPUs", .limits = {.first_step_seconds = 180}});
  if (outcome.test.ok()) return outcome.survey;
  return {.problem = fmt::format("the search failed: {}. Run `trainmark doctor`, or "
                                 "pass --device cpu.",
                                 outcome.test.message),
          .card_seen = true};
}

/// Returns an empty string if the device runs a convolution. A smaller test would miss faults,
/// since cuDNN loads its sub-libraries at the first convolution.
std::string why_unusable(Device device, const JobRunner& run_job, const Diagnose& diagnose,
                         std::vector<std::string>& notes) {
  device.untuned = true;
  if (is_mixed_precision(device.math())) device.options.math.reset();
  const Workload tiny{.network = "srcnn", .mode = CaseMode::kInference, .sample = {8, 8, 3}};
  const TestResult trial = run_job(on_device(make_job("trial", tiny), device)).test;
  if (trial.ok()) return {};
  const std::string diagnosis =
      diagnose ? diagnose(device.gpu->number, device.gpu->mig_device) : "";
  // The card may be freed at any moment, so each test finds out for itself.
  if (trial.status == TestStatus::kOutOfMemory) {
    if (!diagnosis.empty()) notes.push_back(device.selector() + ": " + diagnosis);
    return {};
  }
  return fmt::format("cannot use {} ({}): {}", device.selector(), device.name,
                     diagnosis.empty() ? trial.message : diagnosis);
}

void explain_no_gpu(const GpuSurvey& survey, const Wanted& wanted, DeviceChoice& choice) {
  const std::vector<platform::PciCard> cards = platform::nvidia_cards();
  if (!cards.empty()) {
    choice.faults.push_back(
        fmt::format("cannot use the NVIDIA card at {}: {}", cards[0].address, survey.problem));
    for (const platform::PciCard& card : cards)
      choice.unusable.push_back({.pci = card.address, .reason = survey.problem});
  } else if (survey.card_seen || !wanted.cpu) {
    choice.faults.push_back("cannot use a GPU: " + survey.problem);
    choice.unusable.push_back({.reason = survey.problem});
  } else {
    choice.notes.emplace_back("no NVIDIA card was found. If there is one, run `trainmark doctor`.");
  }
}

void require_listed(const Wanted& wanted, const std::vector<Gpu>& gpus) {
  if (std::ranges::any_of(gpus, [&](const Gpu& gpu) { return wanted.includes(gpu); })) return;
  std::vector<std::string> names;
  names.reserve(gpus.size());
  for (const Gpu& gpu : gpus)
    names.push_back(fmt::format("{} ({})", gpu.selector(), gpu.info.name));
  const std::string reason = fmt::format(
      "there is no {}, or CUDA_VISIBLE_DEVICES hides it. Choose from {}.",
      gpu_selector(*wanted.number, wanted.mig_device.value_or(kWholeCard)), fmt::join(names, ", "));
  throw DeviceUnusable(reason, {.unusable = {{.reason = reason}}});
}

Wanted narrowed_to(int nth, const Wanted& wanted, std::vector<Gpu> gpus) {
  std::erase_if(gpus, [&](const Gpu& gpu) { return !wanted.includes(gpu); });
  const Gpu& own = gpus[nth % gpus.size()];
  return {.cpu = wanted.cpu, .gpus = true, .number = own.number, .mig_device = own.mig_device};
}

/// Returns an empty string unless there are fewer usable GPUs than --expect-gpus asks for.
std::string add_gpus(const DeviceRequest& request, Wanted wanted, const JobRunner& run_job,
                     const Diagnose& diagnose, DeviceChoice& choice) {
  GpuSurvey survey = find_gpus(run_job);
  std::vector<std::string> reasons;
  if (survey.gpus.empty()) {
    if (const std::string diagnosis = diagnose ? diagnose(std::nullopt, kWholeCard) : "";
        !diagnosis.empty())
      survey = {.problem = diagnosis, .card_seen = true};
    reasons.push_back(survey.problem);
    if (wanted.gpus) explain_no_gpu(survey, wanted, choice);
  } else if (wanted.number) {
    require_listed(wanted, survey.gpus);
  }
  if ((request.nth_gpu || request.first_device) && wanted.gpus && !survey.gpus.empty())
    wanted = narrowed_to(request.nth_gpu.value_or(0), wanted, survey.gpus);

  int usable = 0;
  for (Gpu& gpu : survey.gpus) {
    if (!wanted.includes(gpu) && request.expected_gpus == 0) continue;
    gpu.binding = binding_for_card(gpu.info.pci);
    const Device device{.gpu = gpu,
                        .name = gpu.info.name,
                        .options = request.options,
                        .mixed_precision = request.suite->mixed_precision};
    if (wanted.includes(gpu)) require_math(device);
    if (const std::string reason = why_unusable(device, run_job, diagnose, choice.notes);
        reason.empty()) {
      ++usable;
      if (wanted.includes(gpu)) choice.devices.push_back(device);
    } else {
      reasons.push_back(reason);
      if (!wanted.includes(gpu)) continue;
      choice.faults.push_back(reason);
      choice.unusable.push_back({.device = device, .reason = reason});
    }
  }
  if (usable >= request.expected_gpus) return {};
  if (reasons.empty())
    reasons.emplace_back("check nvidia-smi and CUDA_VISIBLE_DEVICES, or run `trainmark doctor`.");
  const std::string shortage = fmt::format("--expect-gpus is {}, but {} can be used: {}",
                                           request.expected_gpus, usable, fmt::join(reasons, "\n"));
  if (choice.unusable.empty()) choice.unusable.push_back({.reason = shortage});
  return shortage;
}

void add_cpu(const DeviceRequest& request, const JobRunner& run_job, DeviceChoice& choice) {
  if (!has_cpu_backend()) {
    choice.notes.emplace_back(
        "this trainmark was built without the CPU backend. Build it with -DTRAINMARK_CPU=ON.");
    return;
  }
  const platform::Processor cpu = platform::processor();
  const int threads =
      request.threads.value_or(std::max(1, cpu.default_threads() / request.core_share.count));
  Device device{
      .name = cpu.name, .threads = threads, .threads_asked = threads, .options = request.options};
  // If the threads cannot start, each test will say so.
  const CpuTeam team = run_job({.task = Task::kSurveyCpu, .name = "CPU", .device = device}).team;
  if (team.threads > 0) device.threads = team.threads;
  device.cores = team.cores;
  device.placement = place_threads(device.threads, request.core_share);
  choice.devices.push_back(device);
}

}  // namespace

void require_selector(std::string_view selector) { parse_selector(selector); }

void require_math(const Suite& suite, const DeviceRequest& request) {
  const Math math = request.options.math.value_or(Math::kFp32);
  if (suite.mixed_precision || !is_mixed_precision(math)) return;
  throw UsageError(fmt::format(
      "the {} suite has no {}, since its networks were made for fp32. Pass --math fp32 or tf32, or "
      "run --suite modern.",
      suite.name, to_string(math)));
}

DeviceChoice choose_devices(const DeviceRequest& request, const JobRunner& run_job,
                            const Diagnose& diagnose) {
  const Wanted wanted = parse_selector(request.selector);
  require_math(*request.suite, request);
  DeviceChoice choice;
  std::string shortage;
  if (wanted.gpus || request.expected_gpus > 0)
    shortage = add_gpus(request, wanted, run_job, diagnose, choice);
  const bool has_card = !choice.devices.empty() || !choice.unusable.empty();
  if (wanted.cpu && !(request.first_device && has_card)) add_cpu(request, run_job, choice);
  if (!shortage.empty()) throw DeviceUnusable(shortage, choice);
  if (!choice.devices.empty()) return choice;
  choice.faults.insert(choice.faults.end(), choice.notes.begin(), choice.notes.end());
  throw DeviceUnusable(fmt::to_string(fmt::join(choice.faults, "\n")), choice);
}

const Device& only_device(const std::vector<Device>& devices) {
  if (devices.size() == 1) return devices.front();
  throw UsageError(fmt::format("this measures one device. Choose one, such as --device {}.",
                               devices.front().selector()));
}

}  // namespace trainmark
