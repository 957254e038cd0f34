trainmark_library(models trainmark_core)
# The papers share the names of their blocks, so each network is compiled apart.
set_target_properties(trainmark_models PROPERTIES UNITY_BUILD OFF)
target_precompile_headers(trainmark_models PRIVATE <algorithm> <cmath> <functional> <map> <memory>
                          <optional> <span> <stdexcept> <string> <variant> <vector>)
