#include "benchmarks/run_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "benchmarks/devices/setup.h"
#include "platform/files.h"
#include "platform/utf8.h"

namespace trainmark {
namespace {

Result unusable_result(const UnusableGpu& gpu, const std::vector<Job>& jobs) {
  Result result = gpu.device ? result_heading(*gpu.device) : machine_heading();
  if (!gpu.device) result.device = {.kind = "gpu", .name = "Unknown GPU", .pci = gpu.pci};
  result.error = gpu.reason;
  // A result with no tests would pass a script that looks for a failed one.
  for (const Job& job : jobs) {
    result.tests.push_back({.case_id = job.name,
                            .status = TestStatus::kCrashed,
                            .message = "the device could not be used"});
  }
  return result;
}

bool has_older_results() {
  try {
    return !Store().list().results.empty();
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace

std::string why_store_is_unwritable() {
  try {
    const Store store;
    std::filesystem::create_directories(store.folder());
    platform::require_writable(store.file_of({.id = new_id()}));
    return "";
  } catch (const std::filesystem::filesystem_error& error) {
    return fmt::format("cannot make {}: {}", platform::to_utf8(error.path1()),
                       error.code().message());
  } catch (const std::system_error& error) {
    return fmt::format("cannot write in {}: {}", platform::to_utf8(Store().folder()),
                       error.code().message());
  } catch (const std::runtime_error&) {
    return "this user has no home folder";
  }
}

RunRecord::RunRecord(RunHeading heading, ResultExport copy, HarnessListener& listener)
    : heading_(std::move(heading)), export_(std::move(copy)), listener_(listener) {
  if (const std::string problem = why_store_is_unwritable(); problem.empty()) {
    store_.emplace();
  } else {
    listener_.on_message(Severity::kWarning,
                         fmt::format("this run will not be in the history: {}. Set "
                                     "TRAINMARK_HOME to a writable folder{}.",
                                     problem, has_export() ? "" : ", or pass --json FILE"));
  }
  // A faulty driver may hang the search for devices until a scheduler kills the run.
  add(machine_heading(), std::nullopt);
  save(0);
}

void RunRecord::add(Result result, const std::optional<Gpu>& gpu) {
  if (heading_.identify) {
    result.setup.merge(identity_setup(result.ranks > 0 ? std::nullopt : gpu));
  } else {
    result.rank_places.clear();
  }
  result.run_id = run_id_;
  result.date = date_;
  result.label = heading_.label;
  result.precise = heading_.precise;
  result.nonstandard.insert(result.nonstandard.begin(), heading_.nonstandard.begin(),
                            heading_.nonstandard.end());
  result.finished = false;
  results_.push_back(std::move(result));
  stored_.resize(results_.size());
}

void RunRecord::add_devices(const DeviceChoice& choice, const std::vector<Job>& jobs) {
  if (choice.devices.empty() && choice.unusable.empty()) return;
  const std::string first_id = results_.front().id;
  results_.clear();
  for (const Device& device : choice.devices) add(result_heading(device), device.gpu);
  for (const UnusableGpu& gpu : choice.unusable)
    add(unusable_result(gpu, jobs), gpu.device ? gpu.device->gpu : std::nullopt);
  // The first device's result overwrites the stored one that had no device.
  results_.front().id = first_id;
  for (size_t index = 0; index < results_.size(); ++index) save(index);
}

void RunRecord::save(size_t index) {
  const auto attempt = [&](const auto& write) {
    try {
      write();
      return true;
    } catch (const std::runtime_error& error) {
      if (!std::exchange(warned_, true)) listener_.on_message(Severity::kWarning, error.what());
      return false;
    }
  };
  if (store_) stored_[index] = attempt([&, &store = *store_] { store.save(results_[index]); });
  if (export_.when == ResultExport::When::kAfterEveryTest) attempt([&] { write_export(); });
}

std::vector<std::string> RunRecord::stored_ids() const {
  std::vector<std::string> ids;
  for (size_t index = 0; index < results_.size(); ++index) {
    if (stored_[index]) ids.push_back(results_[index].id);
  }
  return ids;
}

void RunRecord::write_export() const {
  if (has_export()) export_.write(results_);
}

void RunRecord::require_in_history() const {
  if (store_ && std::ranges::count(stored_, false) > 0)
    throw std::runtime_error("the result is not in the history. Make room, and run again.");
  if (!store_ && !has_export() && has_older_results()) {
    throw std::runtime_error(
        "the result is not in the history, so `compare` would judge older runs. Set "
        "TRAINMARK_HOME to a writable folder, or pass --json FILE.");
  }
}

}  // namespace trainmark
