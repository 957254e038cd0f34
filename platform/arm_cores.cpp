#include "platform/arm_cores.h"

#include <fmt/format.h>

#include <utility>

namespace trainmark::platform {

std::string arm_core_name(std::string_view implementer, std::string_view part) {
  constexpr std::string_view kArmItself = "0x41";
  constexpr std::pair<std::string_view, std::string_view> kCores[] = {
      {"0xd0c", "Neoverse N1"}, {"0xd40", "Neoverse V1"}, {"0xd42", "Cortex-A78AE"},
      {"0xd49", "Neoverse N2"}, {"0xd4f", "Neoverse V2"}, {"0xd83", "Neoverse V3AE"},
      {"0xd84", "Neoverse V3"}, {"0xd85", "Cortex-X925"}, {"0xd87", "Cortex-A725"}};
  for (const auto& [number, name] : kCores) {
    if (implementer == kArmItself && part == number) return fmt::format("Arm {}", name);
  }
  return fmt::format("Arm CPU (implementer {}, part {})", implementer, part);
}

}  // namespace trainmark::platform
