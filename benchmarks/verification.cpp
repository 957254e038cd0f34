#include "benchmarks/verification.h"

#include <algorithm>

#include "benchmarks/measure/expected.h"
#include "suites/selection.h"

namespace trainmark {
namespace {

std::vector<Job> jobs_to_verify(const VerifyOptions& options) {
  const Suite& suite = options.suite != nullptr ? *options.suite : suite_of_names(options.cases);
  std::vector<Job> jobs;
  if (options.all) {
    for (const Case& test_case : suite.cases) jobs.push_back(make_job(suite, test_case));
  } else if (!options.cases.empty() || options.expected_files.empty()) {
    for (const Case* test_case : select_cases(suite, CaseGroup::kSmall, options.cases)) {
      jobs.push_back(make_job(suite, *test_case));
    }
  }
  if (options.devices.together && options.cases.empty())
    std::erase_if(jobs, [](const Job& job) { return !job.workload.training(); });
  for (const std::string& file : options.expected_files) {
    const Expected expected = read_expected(file);
    jobs.push_back(make_job(file, expected.workload));
    jobs.back().suite = suite_of_network(expected.workload.network).name;
    jobs.back().expected = expected.values;
  }
  return jobs;
}

}  // namespace

Conclusion verify(const VerifyOptions& options, const HarnessHooks& hooks,
                  HarnessListener& harness_listener, VerifyListener& verify_listener) {
  const std::vector<Job> jobs = jobs_to_verify(options);
  for (const Job& job : jobs) require_math(suite_named(job.suite), options.devices);
  if (options.devices.together) std::ranges::for_each(jobs, require_training);
  DeviceRequest request = options.devices;
  request.suite = &suite_named(jobs.front().suite);
  Harness harness(request, hooks, harness_listener);
  const std::vector<Device>& devices = harness.devices();
  std::vector<std::vector<Job>> jobs_by_device;
  for (const Device& device : devices) jobs_by_device.push_back(harness.schedule(jobs, device));

  for (size_t index = 0; index < devices.size() && !harness.interrupted(); ++index) {
    verify_listener.on_device_begin(devices[index], jobs);
    for (const Job& job : jobs_by_device[index]) {
      verify_listener.on_case(job, harness.run(job));
      if (harness.stopped()) break;
    }
    verify_listener.on_device_end(devices[index], jobs);
  }
  verify_listener.on_verify_end();
  return harness.conclude();
}

}  // namespace trainmark
