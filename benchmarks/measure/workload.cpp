#include "benchmarks/measure/workload.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "text/usage_error.h"
#include "text/whole_number.h"

namespace trainmark {

Workload workload_of(const Case& test_case, const Resizing& resizing) {
  Shape sample = parse_shape(test_case.input);
  if (const Shape& input = resizing.input; input.size() >= sample.size()) {
    sample = input;
  } else if (!input.empty()) {
    sample[0] = input.front();
    if (require_model(test_case.network).input.kind == InputKind::kImage) sample[1] = input.back();
  }
  return {.network = std::string(test_case.network),
          .mode = test_case.mode,
          .batch = resizing.batch.value_or(test_case.batch),
          .sample = sample};
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find('x', start), text.size());
    const std::optional<int> size = whole_number(text.substr(start, end - start), 1);
    if (!size)
      throw UsageError(fmt::format("'{}' is not an input size. Write one like 64x96x3.", text));
    shape.push_back(*size);
    start = end + 1;
  }
  return shape;
}

const Model& require_model(std::string_view name) {
  if (const Model* model = find_model(name)) return *model;
  std::vector<std::string_view> ids;
  for (const Model& model : models()) ids.push_back(model.id);
  throw UsageError(
      fmt::format("there is no network '{}'. Give a number from 1 to {}, or one of {}.", name,
                  models().back().number, fmt::join(ids, ", ")));
}

std::unique_ptr<Network> build_network(const Workload& workload) {
  const Model& model = require_model(workload.network);
  if (workload.training() && !model.trainable())
    throw UsageError(fmt::format("{} cannot be trained. Its mode is inference.", model.title));
  try {
    return build_network(model, workload.batch, workload.sample);
  } catch (const ShapeError& error) {
    throw UsageError(error.what());
  }
}

double step_flops(const Workload& workload) {
  const NetworkCounts counts = count_work(*build_network(workload));
  return 2 * static_cast<double>(workload.training() ? counts.training_macs : counts.forward_macs);
}

StepGraph build_step(const Workload& workload, const Capabilities& capabilities,
                     std::optional<DataParallel> data_parallel) {
  const std::unique_ptr<Network> network = build_network(workload);
  const Model& model = require_model(workload.network);
  return workload.training() ? build_training_step(model, *network, capabilities, data_parallel)
                             : build_inference_step(model, *network, capabilities);
}

}  // namespace trainmark
