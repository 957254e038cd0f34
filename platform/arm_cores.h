#pragma once

#include <string>
#include <string_view>

namespace trainmark::platform {

/// Linux gives an Arm processor no name, only numbers such as "0x41" and "0xd4f". Returns a name
/// such as "Arm Neoverse V2", or else one that shows those numbers.
std::string arm_core_name(std::string_view implementer, std::string_view part);

}  // namespace trainmark::platform
