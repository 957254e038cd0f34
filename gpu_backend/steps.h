#pragma once

#include <memory>

#include "gpu_backend/context.h"

namespace trainmark::gpu {

/// There is a stream for each branch of an Inception block, and one for the uploads and Adam.
inline constexpr size_t kStreams = 5;

/// Returns a step that launches node by node, in the main stream.
std::unique_ptr<Step> eager_step(const Context& context, const Schedule& schedule);

/// Returns a step that is one CUDA graph over all the streams, with the transfers in it. Its
/// all-reduces go to the further stream `collectives`, which is null if there are none.
std::unique_ptr<Step> captured_step(const Context& context, const Schedule& schedule,
                                    const Stream* collectives);

}  // namespace trainmark::gpu
