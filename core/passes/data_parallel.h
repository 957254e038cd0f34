#pragma once

#include <cstddef>

#include "core/backend.h"
#include "core/graph.h"

namespace trainmark {

/// A bucket closes once it has this many bytes of gradients. PyTorch's default is the same.
inline constexpr size_t kAllReduceBucketBytes = size_t{25} << 20U;

/// Sums every gradient over the ranks before Adam reads it. This is the last pass, and the step's
/// updates must be plain Adam nodes.
///
/// The buckets take the weights from the last to the first, so they depend on the network alone and
/// not on how a rank's batch has shaped its graph. Each starts as soon as its gradients are final,
/// while the backward pass goes on.
void all_reduce_gradients(Graph& graph, const Capabilities& capabilities,
                          size_t bucket_bytes = kAllReduceBucketBytes);

}  // namespace trainmark
