#pragma once

#include <map>
#include <memory>

#include "core/backend.h"

namespace trainmark::cpu {

/// Makes the kernels that copy gradients into a bucket for the ranks to sum, and back out of it.
class AllReducer {
 public:
  explicit AllReducer(Ranks& ranks) : ranks_(ranks) {}

  /// A bucket's start must be prepared before its finish.
  std::unique_ptr<Kernel> prepare(const AllReduce& op, const TensorTypes& gradients);

 private:
  Ranks& ranks_;
  std::map<size_t, std::shared_ptr<HostBucket>> buckets_;
};

}  // namespace trainmark::cpu
