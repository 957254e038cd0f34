#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/training.h"
#include "models/models.h"
#include "suites/cases.h"

namespace trainmark {

/// No memory holds a batch this large, yet its sizes in bytes still fit in 64 bits.
inline constexpr int kLargestBatch = 100'000;

/// A workload is a network at one batch and input size, which need not be those of any case.
struct Workload {
  std::string network;
  CaseMode mode = CaseMode::kTraining;
  int batch = 1;
  Shape sample;

  bool training() const { return mode == CaseMode::kTraining; }
  bool operator==(const Workload&) const = default;
};

/// Holds what --batch and --input change in every case.
struct Resizing {
  std::optional<int> batch;
  /// Each device gets the largest batch that it has the memory for.
  bool largest_batch = false;
  /// One number is the side of a square image or the length of a sequence. Two are an image's rows
  /// and columns. A whole shape is taken as it is.
  Shape input;
};

Workload workload_of(const Case& test_case, const Resizing& resizing = {});

/// Parses a size such as "346x346x3". Throws UsageError.
Shape parse_shape(std::string_view text);

/// Throws a UsageError that lists the networks if none has that name.
const Model& require_model(std::string_view name);

/// Throws UsageError if there is no such network, or it cannot take that size or mode.
std::unique_ptr<Network> build_network(const Workload& workload);

/// Counts the operations in one step's convolutions and matrix products, by the direct algorithm.
/// Throws what build_network throws.
double step_flops(const Workload& workload);

StepGraph build_step(const Workload& workload, const Capabilities& capabilities,
                     std::optional<DataParallel> data_parallel = std::nullopt);

}  // namespace trainmark
