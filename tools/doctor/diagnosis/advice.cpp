#include "tools/doctor/diagnosis/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/byte_size.h"
#include "gpu_backend/nvidia/requirements.h"

namespace trainmark::doctor {
namespace {

constexpr std::string_view kBeforeInstalling = "installs cuDNN and cuBLAS for trainmark alone: ";
constexpr std::string_view kBeforeBuilding = "Build trainmark on this machine, in a checkout: ";

/// Quotes `text` as one word of a command, for a POSIX shell or for PowerShell.
std::string shell_word(const MachineFacts& machine, std::string_view text) {
  std::string word = "'";
  for (const char letter : text) {
    if (letter == '\'') word += machine.windows() ? "'" : "'\\'";
    word += letter;
  }
  return word + "'";
}

bool has_old_card(const Chain& chain) {
  return std::ranges::any_of(chain.driver.cards, [](const CardFacts& card) {
    return card.capability < requirements::kTuring;
  });
}

int suitable_cuda(const Chain& chain) {
  return has_old_card(chain) || chain.driver.cuda < 13000 ? 12 : 13;
}

std::string wheels(const Chain& chain) {
  if (suitable_cuda(chain) == 13)
    return "'nvidia-cudnn-cu13==9.*' 'nvidia-cublas==13.*' 'nvidia-cuda-nvrtc==13.*'";
  return fmt::format("'nvidia-cudnn-cu12=={}.*' nvidia-cublas-cu12 nvidia-cuda-nvrtc-cu12",
                     has_old_card(chain) ? requirements::kLastCudnnBeforeTuring : "9");
}

/// Returns the first cure for a trainmark that pip installed, and nothing for any other.
std::string extra_advice(const Chain& chain) {
  const MachineFacts& machine = chain.machine;
  if (machine.python.empty()) return {};
  return fmt::format(
      "Run `{}{} -m pip install 'trainmark[cuda{}]'`. If that does not help, or under pipx or uvx, "
      "use the next command. ",
      machine.windows() ? "& " : "", shell_word(machine, machine.python), suitable_cuda(chain));
}

}  // namespace

Check fault(std::string name, Trouble trouble) {
  return {std::move(name), Status::kFault, std::move(trouble.cause), std::move(trouble.fix)};
}

Check warning(std::string name, Trouble trouble) {
  return {std::move(name), Status::kWarning, std::move(trouble.cause), std::move(trouble.fix)};
}

std::string cuda_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string cudnn_text(int version) {
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

std::string capability_text(int capability) {
  return fmt::format("{}.{}", capability / 10, capability % 10);
}

std::string size_text(size_t bytes) { return byte_size_text(bytes, 1); }

std::string other_processes_text(const CardFacts& card) {
  if (card.other_processes == 1) return "another process is using the card";
  return fmt::format("{} other processes are using the card", card.other_processes);
}

std::string likely_causes(std::vector<std::string> causes) {
  std::erase(causes, "");
  if (causes.size() == 1) return "Likely cause: " + causes.front();
  std::string text = "Likely causes, in order:";
  for (size_t index = 0; index < causes.size(); ++index)
    text += fmt::format(" ({}) {}", index + 1, causes[index]);
  return text;
}

// From Maxwell on, NVIDIA has given out its device ids in the order of the chips.
Generation generation_of(int pci_device_id) {
  if (pci_device_id < 0x1340) return Generation::kBeforeMaxwell;
  if (pci_device_id < 0x1e00) return Generation::kMaxwellToVolta;
  return pci_device_id < 0x2900 ? Generation::kTuringToHopper : Generation::kBlackwellOn;
}

Generation oldest_generation(const MachineFacts& machine) {
  if (machine.host.device_ids.empty()) return Generation::kTuringToHopper;
  return generation_of(std::ranges::min(std::views::values(machine.host.device_ids)));
}

std::string linux_driver_advice(const MachineFacts& machine, Generation generation,
                                int cuda_major) {
  if (generation == Generation::kBeforeMaxwell) return "Use another card, or pass --device cpu.";
  std::string driver = fmt::format("{} or newer", requirements::least_driver(cuda_major));
  std::string command = "ubuntu-drivers install";
  if (generation == Generation::kMaxwellToVolta) {
    driver =
        fmt::format("{} with the proprietary kernel module", requirements::kLastDriverBeforeTuring);
    command = fmt::format("apt install nvidia-driver-{}", requirements::kLastDriverBeforeTuring);
  } else if (generation == Generation::kBlackwellOn) {
    driver = fmt::format(
        "{} or newer with the open kernel module",
        std::max(requirements::least_driver(cuda_major), requirements::kLeastDriverForBlackwell));
    command = fmt::format("apt install nvidia-driver-{}-open", requirements::kLeastDriverForCuda13);
  }
  return fmt::format(
      "Install NVIDIA's driver, {}, {}from the distribution's packages (Ubuntu: `sudo {}`), and "
      "reboot.",
      driver, machine.system.container ? "on the host, " : "", command);
}

std::string driver_advice(const MachineFacts& machine, int cuda_major) {
  if (machine.driver_from_windows()) {
    return fmt::format(
        "Install NVIDIA's Windows driver, {} or newer, from nvidia.com/drivers, and restart "
        "Windows.",
        requirements::least_windows_driver(cuda_major));
  }
  // The driver must serve the oldest card too, unless that would shut out the newest.
  const auto& ids = machine.host.device_ids;
  const Generation newest = ids.empty() ? Generation::kTuringToHopper
                                        : generation_of(std::ranges::max(std::views::values(ids)));
  const bool old_beside = newest == Generation::kTuringToHopper &&
                          oldest_generation(machine) == Generation::kMaxwellToVolta;
  return linux_driver_advice(machine, old_beside ? Generation::kMaxwellToVolta : newest,
                             cuda_major);
}

std::string library_advice(const Chain& chain) {
  const MachineFacts& machine = chain.machine;
  if (machine.own_library_folder.empty())
    return "Set TRAINMARK_HOME to a folder for NVIDIA's libraries, and run doctor again.";
  return fmt::format("{}{} {}{} -m pip install --upgrade --target {} {}", extra_advice(chain),
                     machine.windows() ? "In PowerShell, this" : "This", kBeforeInstalling,
                     machine.windows() ? "python" : "python3",
                     shell_word(machine, machine.own_library_folder), wheels(chain));
}

std::string rebuild_advice(const Chain& chain) {
  const int cuda = suitable_cuda(chain);
  return std::string(kBeforeBuilding) +
         (chain.machine.windows()
              ? fmt::format("$env:TRAINMARK_CUDA = {}; tools/run.ps1 doctor", cuda)
              : fmt::format("TRAINMARK_CUDA={} tools/run doctor", cuda));
}

std::string_view closing_command(std::string_view fix) {
  for (const std::string_view words : {kBeforeInstalling, kBeforeBuilding}) {
    if (const size_t at = fix.find(words); at != std::string_view::npos)
      return fix.substr(at + words.size());
  }
  return {};
}

std::string what_happened(const ProbeStatus& probe) {
  return fmt::format("while {}, {}", probe.step, probe.cause);
}

Trouble lost_probe(const ProbeStatus& probe, const std::string& fix) {
  const char* longer = probe.ending == Ending::kHung
                           ? "If the machine is only slow, give doctor a longer --timeout. "
                           : "";
  return {what_happened(probe), longer + fix};
}

Trouble for_this_session(const MachineFacts& machine, Trouble trouble) {
  const auto mentions = [&](const char* word) {
    return trouble.fix.find(word) != std::string::npos;
  };
  const bool needs_root = mentions("sudo ") || mentions("eboot") || mentions("Reset the card");
  if (needs_root && machine.in_job()) {
    trouble.fix.insert(0, fmt::format("This is a {} job, so leave what needs root to the cluster's "
                                      "administrators, and meanwhile use another node. ",
                                      machine.scheduler));
  } else if (needs_root && machine.system.container && !mentions("host")) {
    trouble.fix.insert(0, "This is a container, so what needs root is to be done on the host. ");
  }
  if (machine.system.remote_desktop && !trouble.certain) {
    trouble.fix.insert(0,
                       "This is a Remote Desktop session, which can hide the card: first try at "
                       "the machine's own screen. ");
  }
  return trouble;
}

}  // namespace trainmark::doctor
