// Takes oneDNN's place on Windows and on Arm. Our own kernels then do all the work, and bf16 is
// emulated.
#include "cpu_backend/cpu_backend.h"
#include "cpu_backend/onednn.h"
#include "platform/environment.h"

namespace trainmark {

std::optional<std::string> onednn_version() { return std::nullopt; }

namespace cpu {

Instructions usable_instructions() {
#ifdef __x86_64__
  const std::string limit = platform::environment_variable("ONEDNN_MAX_CPU_ISA").value_or("");
  if (limit == "SSE41" || limit == "AVX" || !__builtin_cpu_supports("x86-64-v3"))
    return Instructions::kBaseline;
  const bool has_avx512 = __builtin_cpu_supports("x86-64-v4") && !limit.starts_with("AVX2");
  return has_avx512 ? Instructions::kAvx512 : Instructions::kAvx2;
#else
  return Instructions::kBaseline;
#endif
}

std::unique_ptr<Kernel> onednn_conv(const KernelSpec& spec, const KernelSet& own) {
  return own.make_in_place_of_onednn(spec);
}

}  // namespace cpu
}  // namespace trainmark
