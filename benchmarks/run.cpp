#include "benchmarks/run.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <utility>

#include "benchmarks/rounds.h"
#include "text/usage_error.h"
#include "text/wording.h"

namespace trainmark {
namespace {

TimingRule timing_rule(TimingMode mode) {
  if (mode == TimingMode::kNormal) return {};
  return mode == TimingMode::kQuick ? kQuickTiming : kPreciseTiming;
}

std::vector<std::string> nonstandard_options(const RunOptions& options,
                                             const std::vector<const Case*>& cases) {
  std::vector<std::string> reasons;
  if (options.timing == TimingMode::kQuick) reasons.emplace_back("--quick");
  const Resizing& resizing = options.resizing;
  if (resizing.batch) reasons.push_back(fmt::format("--batch {}", *resizing.batch));
  if (resizing.largest_batch) reasons.emplace_back("--batch max");
  if (!resizing.input.empty()) reasons.push_back("--input " + to_string(resizing.input));
  if (cases != select_cases(*options.suite, options.group))
    reasons.push_back(fmt::format("--tests {}", fmt::join(options.tests, ",")));
  return reasons;
}

/// Reports each device that has flagged tests as an error, and returns whether there was one.
bool report_flags(const std::vector<Result>& results, HarnessListener& listener) {
  bool any = false;
  for (const Result& result : results) {
    std::vector<std::string> cases;
    std::set<std::string> flags;
    for (const TestResult& test : result.tests) {
      if (!test.flags.empty()) cases.push_back(test.case_id);
      flags.insert(test.flags.begin(), test.flags.end());
    }
    if (cases.empty()) continue;
    any = true;
    listener.on_message(
        Severity::kError,
        fmt::format("--strict allows no flags, and {} had {} in {}.", result.selector,
                    flags_in_words({flags.begin(), flags.end()}), listed(cases)));
  }
  return any;
}

/// No rating covers every device in every half type, so such a suite's shares are of a measured
/// peak.
void measure_peak(Harness& harness, const Device& device, Result& result) {
  if (const std::optional<double> gflops = harness.measure_peak_gflops(device)) {
    result.peak_gflops = *gflops;
    result.peak_basis = kMeasuredPeak;
  }
}

/// Stores the result after every test, and only then passes the test on.
class Recorder : public RoundListener {
 public:
  Recorder(RunRecord& record, size_t index, RunListener& listener)
      : record_(record), index_(index), listener_(listener) {}

  void on_round(int round) override { listener_.on_round(round); }
  void on_test(const TestResult& test, const Result& /*result*/) override {
    record_.save(index_);
    listener_.on_test(test);
  }

 private:
  RunRecord& record_;
  size_t index_;
  RunListener& listener_;
};

}  // namespace

Run::Run(RunOptions options) : options_(std::move(options)) {
  if (options_.suite == nullptr) options_.suite = &suite_of_names(options_.tests);
  options_.devices.suite = options_.suite;
  require_math(*options_.suite, options_.devices);
  if (options_.goal && options_.resizing.largest_batch) {
    throw UsageError(
        "--batch max depends on the memory that is free, so a later run could not repeat it. Give "
        "the batch as a number.");
  }
  cases_ = select_cases(*options_.suite, options_.group, options_.tests);
  if (options_.devices.together && options_.resizing.largest_batch) {
    throw UsageError(
        "--batch max would leave no memory for the all-reduce. Give --together a batch as a "
        "number.");
  }
  for (const Case* test_case : cases_) {
    jobs_.push_back(make_job(*options_.suite, *test_case, options_.resizing));
    jobs_.back().timing = timing_rule(options_.timing);
    if (options_.devices.together) require_training(jobs_.back());
  }
}

Conclusion Run::execute(const HarnessHooks& hooks, const ResultExport& copy,
                        HarnessListener& harness_listener, RunListener& run_listener) const {
  std::optional<RoundPolicy> policy;
  if (options_.goal) policy.emplace(*options_.goal, harness_listener);
  RunRecord record({.label = options_.label,
                    .nonstandard = nonstandard_options(options_, cases_),
                    .precise = options_.timing == TimingMode::kPrecise,
                    .identify = options_.identify},
                   copy, harness_listener);
  std::optional<Harness> harness;
  try {
    harness.emplace(options_.devices, hooks, harness_listener);
  } catch (const DeviceUnusable& error) {
    record.add_devices(error.choice(), jobs_);
    record.write_export();
    run_listener.on_unusable(record.results());
    throw;
  } catch (const Interrupted&) {
    record.write_export();
    throw;
  }
  record.add_devices(harness->choice(), jobs_);
  run_devices(*harness, record, policy ? &*policy : nullptr, run_listener);
  if (const std::vector<std::string> ids = record.stored_ids(); !ids.empty())
    run_listener.on_stored(ids, Store().folder());
  record.write_export();
  const Conclusion conclusion = harness->conclude();
  const bool too_flagged = options_.strict && report_flags(record.results(), harness_listener);
  if (conclusion != Conclusion::kPassed) return conclusion;
  record.require_in_history();
  return too_flagged ? Conclusion::kFailed : Conclusion::kPassed;
}

void Run::run_devices(Harness& harness, RunRecord& record, RoundPolicy* policy,
                      RunListener& listener) const {
  const std::vector<Device>& devices = harness.devices();
  std::vector<std::vector<Job>> jobs_by_device;
  jobs_by_device.reserve(devices.size());
  int likely_rounds = options_.rounds;
  if (const std::optional<RoundGoal>& goal = options_.goal)
    likely_rounds = goal->against.empty() ? kLeastRoundsOfABaseline : kLeastRoundsForAVerdict;
  for (const Device& device : devices)
    jobs_by_device.push_back(harness.schedule(jobs_, device, likely_rounds));
  const auto run_job = [&](const Job& job) { return harness.run(job); };

  listener.on_run_begin(jobs_, record.results());
  for (size_t index = 0; index < devices.size() && !harness.interrupted(); ++index) {
    Result& result = record.results()[index];
    Recorder recorder(record, index, listener);
    if (options_.suite->mixed_precision) measure_peak(harness, devices[index], result);
    listener.on_device_begin(result);
    MoreRounds more;
    if (policy != nullptr) {
      policy->begin_device(devices.size() - index);
      more = [&](int rounds) { return policy->next_round(record.results(), index, rounds); };
    }
    if (devices[index].group) listener.on_ranks(devices[index].group.value().places);
    run_rounds(jobs_by_device[index], options_.rounds, run_job, recorder, result, more);
    record.save(index);
    listener.on_device_end(result);
    if (policy != nullptr) policy->end_device(result);
  }
  listener.on_run_end(record.results());
}

}  // namespace trainmark
