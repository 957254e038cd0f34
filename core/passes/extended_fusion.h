#pragma once

#include "core/graph.h"

namespace trainmark {

/// Rewrites a whole step into the forms that ops.h calls extended. A GPU's element-wise kernel is
/// bound by its launch or by memory, so each rule spares one or the other. This comes after
/// fuse_backward, and while each tensor has an Adam node of its own. A gradient that is fused into
/// Adam is never stored, so a step that sums its gradients over ranks must turn `into_adam` off.
void fuse_extended(Graph& graph, bool into_adam = true);

}  // namespace trainmark
