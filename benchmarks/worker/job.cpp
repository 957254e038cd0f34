#include "benchmarks/worker/job.h"

#include <fmt/format.h>

#include <utility>

#include "benchmarks/measure/expected.h"
#include "text/usage_error.h"

namespace trainmark {

Job make_job(std::string name, const Workload& workload) {
  const double flops = step_flops(workload);
  return {
      .name = std::move(name), .workload = workload, .flops = flops, .limits = limits_for(flops)};
}

Job make_job(const Suite& suite, const Case& test_case, const Resizing& resizing) {
  Job job = make_job(std::string(test_case.id), workload_of(test_case, resizing));
  job.suite = suite.name;
  job.wants_largest_batch = resizing.largest_batch;
  if (job.workload == workload_of(test_case)) job.expected = expected_of(suite, test_case).values;
  return job;
}

Job make_profile_job(const Suite& suite, const Case& test_case, const Resizing& resizing) {
  Job job = make_job(suite, test_case, resizing);
  job.task = Task::kProfile;
  job.timing = kQuickTiming;
  return job;
}

Job with_batch(Job job, int batch) {
  job.wants_largest_batch = false;
  if (batch == job.workload.batch) return job;
  job.workload.batch = batch;
  job.flops = step_flops(job.workload);
  job.limits = limits_for(job.flops);
  job.expected.reset();
  return job;
}

void require_training(const Job& job) {
  if (job.workload.training()) return;
  throw UsageError(fmt::format(
      "--together sums gradients, and {} is inference, which has none. Choose training tests.",
      job.name));
}

void note_workload(const Job& job, TestResult& test) {
  if (job.expected) return;
  test.batch = job.workload.batch;
  const Case* known = find_case(job.name);
  const std::string size = to_string(job.workload.sample);
  if (known != nullptr && size != known->input) test.size = Case{.input = size}.size();
}

Job on_device(Job job, const Device& device) {
  job.device = device;
  job.device.mixed_precision = suite_named(job.suite).mixed_precision;
  const Model* model = find_model(job.workload.network);
  if (model != nullptr && model->objective.required_math)
    job.device.options.math = model->objective.required_math;
  return job;
}

}  // namespace trainmark
