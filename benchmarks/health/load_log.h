#pragma once

// The loads of a card and of the CPU share what is declared here.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "benchmarks/health/health_worker.h"

namespace trainmark {

inline constexpr const char* kWrongProduct = "a matrix product failed its check";
inline constexpr const char* kWrongData = "the data read back was not what had been written";

/// Keeps a worker's observations, and sends them to the command.
class LoadLog {
 public:
  explicit LoadLog(const HealthJob& job);

  Observations& seen() { return seen_; }
  /// Returns nothing before the soak.
  std::optional<double> soak_seconds() const { return progress_.soak_seconds; }

  /// Waits for the other workers, so that all devices start a load together.
  void begin(std::string phase);
  /// Returns every worker's text, in the order of HealthJob::cards, once all have called it.
  std::vector<std::string> all_gather(const std::string& text) const;
  /// Sends the observations.
  void publish() const;
  /// Tells the command's watchdog that the worker is alive.
  void heartbeat() const;

  /// Leaves out a rate that is not a positive number.
  void add_measure(std::string name, std::string unit, double value);
  /// Counts a failed check. The first one of each load is sent at once.
  void add_wrong(const std::string& load, std::string detail);

  /// Returns the length of the soak's next step, which is at most a second, or nothing at its end.
  std::optional<double> next_soak_step() const;
  void set_soak_seconds(double seconds) { progress_.soak_seconds = seconds; }
  /// Adds the step that has just ended to the current sample, and sends the sample once it is full.
  /// The log fills in `seconds` and `errors`.
  void add_soak_step(const SoakSample& step);

 private:
  double soak_length_seconds_;
  double sample_seconds_;
  Observations seen_;
  HealthProgress progress_;
  std::vector<SoakSample> steps_;
  double sample_began_seconds_ = 0;
  std::int64_t errors_in_sample_ = 0;
};

/// Verifies and times each training test of the plan, by the device's own clock.
void run_training_tests(const HealthJob& job, Backend& backend,
                        const std::function<double()>& clock_seconds, LoadLog& log);

/// These do a job's stage on its device. They throw if the device fails.
void load_links(const HealthJob& job, LoadLog& log);
void load_card(const HealthJob& job, const BackendFactory& make_backend, LoadLog& log);
void load_cpu(const HealthJob& job, const BackendFactory& make_backend, LoadLog& log);

}  // namespace trainmark
