// This file judges whether the libraries are whole, and suit each other, the driver and the cards.

#include <fmt/format.h>

#include <algorithm>

#include "benchmarks/ranks/mpi.h"
#include "gpu_backend/nvidia/requirements.h"
#include "text/wording.h"
#include "tools/doctor/diagnosis/evidence.h"

namespace trainmark::doctor {
namespace {

std::string whereabouts(const LibraryState& library) {
  return fmt::format("{} ({}found through {})", library.path,
                     library.on_path ? "" : "not on the path; ", library.origin);
}

Trouble unloadable(const Chain& chain, const LibraryState& library) {
  if (auto trouble = loading_forbidden(chain.machine, library.error)) return *trouble;
  const std::string cause = fmt::format("{} cannot be loaded: {}", library.path, library.error);
  if (library.error.find("libz.so") != std::string::npos)
    return {cause, "Install zlib (Debian and Ubuntu: `sudo apt install zlib1g`)."};
  return {cause, library_advice(chain)};
}

Trouble lost_in_libraries(const Chain& chain) {
  const ProbeStatus& probe = chain.libraries.probe;
  if (auto trouble = killed_probe(chain.machine, probe)) return *trouble;
  std::vector<std::string> causes = tight_limits(chain.machine);
  if (causes.empty()) return lost_probe(probe, library_advice(chain));
  causes.push_back("The libraries are damaged. " + library_advice(chain));
  return lost_probe(probe, likely_causes(causes));
}

Check check_cublas(const Chain& chain) {
  const LibraryState& cublas = chain.libraries.installed.cublas;
  if (cublas.path.empty())
    return fault("cuBLAS", {"neither cuBLAS 12 nor 13 is installed", library_advice(chain)});
  if (!cublas.loaded()) return fault("cuBLAS", unloadable(chain, cublas));
  if (chain.libraries.probe.failed()) return fault("cuBLAS", lost_in_libraries(chain));
  return {.name = "cuBLAS", .found = chain.libraries.cublas_version + ", " + whereabouts(cublas)};
}

/// The classic suite needs no NVRTC, so its lack is no fault.
Check check_nvrtc(const Chain& chain) {
  const Installation& installed = chain.libraries.installed;
  if (installed.nvrtc.loaded()) return {.name = "NVRTC", .found = whereabouts(installed.nvrtc)};
  Trouble trouble = installed.nvrtc.path.empty()
                        ? Trouble{fmt::format("NVRTC {} is not installed", installed.cublas_major),
                                  library_advice(chain)}
                        : unloadable(chain, installed.nvrtc);
  trouble.cause +=
      ". Without it cuDNN has no attention, and the modern suite's transformers are far slower";
  return warning("NVRTC", trouble);
}

Check check_cudnn(const Chain& chain) {
  const Installation& installed = chain.libraries.installed;
  const auto failed = [&](const std::string& cause) {
    return fault("cuDNN", {cause, library_advice(chain)});
  };
  if (installed.cudnn.path.empty()) {
    if (chain.libraries.old_cudnn.empty()) return failed("cuDNN is not installed");
    return failed(fmt::format("{} is of cuDNN 8 or older, and trainmark needs cuDNN 9",
                              chain.libraries.old_cudnn));
  }
  if (!installed.cudnn.loaded()) return fault("cuDNN", unloadable(chain, installed.cudnn));
  if (installed.cudnn_version == 0) return {.name = "cuDNN", .found = whereabouts(installed.cudnn)};
  // Before 9, the major version counted thousands.
  if (installed.cudnn_version < 90000) {
    return failed(fmt::format("{} is named as cuDNN 9, but is cuDNN {}", installed.cudnn.path,
                              installed.cudnn_version / 1000));
  }
  const std::string found = fmt::format("{} for CUDA {}, {}", cudnn_text(installed.cudnn_version),
                                        installed.cudnn_cuda / 1000, whereabouts(installed.cudnn));
  if (installed.cublas_major == 0 || installed.cublas_major == installed.cudnn_cuda / 1000)
    return {.name = "cuDNN", .found = found};
  return failed(fmt::format("{}, is built for another CUDA than the installed one, which is {}",
                            found, installed.cublas_major));
}

Check check_part(const Chain& chain, const CudnnPart& part) {
  const std::string name = "cuDNN " + part.name;
  const std::string& cudnn = chain.libraries.installed.cudnn.path;
  if (part.state.loaded()) return {.name = name, .found = part.state.path};
  if (!part.state.path.empty()) return fault(name, unloadable(chain, part.state));
  if (part.stray.empty()) {
    return fault(name,
                 {fmt::format("cuDNN lacks its {} part, which belongs beside {}", part.name, cudnn),
                  library_advice(chain)});
  }
  return fault(name, {fmt::format("cuDNN is mixed from two folders: {} has no {} part beside it, "
                                  "and would take {}",
                                  cudnn, part.name, part.stray),
                      "Keep one whole cuDNN on the path. " + library_advice(chain)});
}

}  // namespace

Check check_cuda(const Chain& chain) {
  const Installation& installed = chain.libraries.installed;
  const int driver_major = chain.driver.cuda / 1000;
  const std::string found = "the driver runs CUDA up to " + cuda_text(chain.driver.cuda);
  if (driver_major < 12) {
    return fault("CUDA", {found + ", and is too old for trainmark, which needs 12 or 13",
                          driver_advice(chain.machine, 12)});
  }
  const int major =
      installed.cublas_major > 0 ? installed.cublas_major : installed.cudnn_cuda / 1000;
  if (major > driver_major) {
    // Older libraries are of no use to a build whose own kernels need the newer driver.
    const bool build_suits = chain.machine.toolkit / 1000 <= driver_major;
    return fault("CUDA", {fmt::format("{}, and is too old for the libraries, which are for CUDA {}",
                                      found, major),
                          driver_advice(chain.machine, major) + " Or keep the driver. " +
                              (build_suits ? library_advice(chain) : rebuild_advice(chain))});
  }
  if (installed.cublas_major == 0 && !chain.libraries.old_cuda.empty() &&
      !chain.libraries.probe.failed()) {
    return fault("CUDA", {fmt::format("only CUDA 11 or older is installed ({}), as older guides "
                                      "advise, and trainmark needs 12 or 13",
                                      chain.libraries.old_cuda),
                          "It can stay. " + library_advice(chain)});
  }
  return {.name = "CUDA",
          .found = major == 0 ? found : fmt::format("{}; the libraries are for {}", found, major)};
}

Check check_capability(const Chain& chain, const CardFacts& card) {
  const Installation& installed = chain.libraries.installed;
  const std::string name = card.selector() + " capability";
  const std::string found = "compute capability " + capability_text(card.capability);
  if (card.capability < requirements::kMaxwell) {
    return fault(name, {found + " is too old for any cuDNN 9, which needs " +
                            capability_text(requirements::kMaxwell),
                        "Use another card, or pass --device cpu."});
  }
  if (installed.cudnn_version < 90000) return {.name = name, .found = found};

  const std::string cudnn = fmt::format("cuDNN {} for CUDA {}", cudnn_text(installed.cudnn_version),
                                        cuda_text(installed.cudnn_cuda));
  if (card.capability < requirements::kTuring &&
      requirements::cudnn_needs_turing(installed.cudnn_version, installed.cudnn_cuda)) {
    return fault(name, {fmt::format("{} is too old for {}, which needs {}", found, cudnn,
                                    capability_text(requirements::kTuring)),
                        fmt::format("The card needs cuDNN {} for CUDA 12. {}",
                                    requirements::kLastCudnnBeforeTuring, library_advice(chain))});
  }
  if (card.capability >= requirements::kBlackwell &&
      (installed.cudnn_version < requirements::kLeastCudnnForBlackwell ||
       installed.cudnn_cuda < requirements::kLeastCudaForBlackwell)) {
    return fault(name, {fmt::format("{} is too new for {}, which ends at 9.0", found, cudnn),
                        library_advice(chain)});
  }
  return {.name = name, .found = found};
}

std::vector<Check> check_libraries(const Chain& chain) {
  const ProbeStatus& probe = chain.libraries.probe;
  if (probe.failed() && probe.step != kCublasStep)
    return {fault("cuDNN", lost_in_libraries(chain))};
  std::vector<Check> checks{check_cublas(chain), check_cudnn(chain)};
  if (!chain.libraries.installed.cudnn.loaded()) return checks;
  for (const CudnnPart& part : chain.libraries.installed.parts) {
    checks.push_back(check_part(chain, part));
    // The parts need each other, so one fault would only repeat itself in the rest.
    if (checks.back().status == Status::kFault) return checks;
  }
  if (chain.libraries.installed.cublas.loaded()) checks.push_back(check_nvrtc(chain));
  return checks;
}

std::vector<Check> check_collectives(const CollectiveFacts& facts) {
  if (facts.probe.failed()) {
    return {
        warning("MPI and NCCL",
                lost_probe(facts.probe, "Install that library again. Only --together needs it."))};
  }
  std::vector<Check> checks{{.name = "MPI", .found = facts.mpi_version + ", " + facts.mpi_path}};
  if (facts.mpi_version.empty()) {
    checks[0].found =
        fmt::format("none, which only --together across nodes or CPUs needs. {}", kHowToGetMpi);
  }
  if (!facts.nccl_version.empty()) {
    checks.push_back(
        {.name = "NCCL", .found = facts.nccl_version + ", " + whereabouts(facts.nccl)});
  } else if (!facts.nccl.path.empty()) {
    checks.push_back(warning("NCCL", {facts.nccl_problem, facts.nccl_cure}));
  } else if (!facts.nccl_problem.empty()) {
    checks.push_back(
        {.name = "NCCL",
         .found = "none, which only --together needs. " + without_full_stop(facts.nccl_cure)});
  }
  return checks;
}

}  // namespace trainmark::doctor
