// Implements NVML's calls for NVLinks.

#include <cstring>

#include "tests/standins/common/conditions.h"
#include "tests/standins/nvml/handles.h"

using namespace standin;
using namespace standin::nvml;

namespace {

/// Answers for one link of a card that has any.
template <class Answer>
int link_call(std::string_view function, Device device, unsigned link, Answer answer) {
  return nvml_call(function, [&] {
    const Switches switches(card_of(device));
    if (!switches.has("nvlinks")) return kNotSupported;
    require(link < 18, kInvalidArgument, "no such link");
    answer(link < switches.value_or("nvlinks", 0));
    return 0;
  });
}

}  // namespace

extern "C" {

int nvmlDeviceGetNvLinkState(Device device, unsigned link, int* is_up) {
  return link_call(__func__, device, link, [&](bool up) { *is_up = up ? 1 : 0; });
}

int nvmlDeviceGetNvLinkRemoteDeviceType(Device device, unsigned link, int* kind) {
  return link_call(__func__, device, link, [&](bool up) { *kind = up ? 2 : 0xff; });
}

int nvmlDeviceGetFieldValues(Device device, int count, char* values) {
  // These are the offsets in nvmlFieldValue_t, as nvml.h lays it out.
  constexpr size_t kStatusAt = 28, kValueAt = 32;
  return link_call(__func__, device, 0, [&](bool /*up*/) {
    unsigned field = 0;
    std::memcpy(&field, values, sizeof field);
    require(count == 1, kInvalidArgument, "the stand-in gives one field at a time");
    const int status = field == 90 ? 0 : kNotSupported;
    const auto megabytes = static_cast<unsigned>(kNvlinkBytesPerSecond / 1e6);
    std::memcpy(values + kStatusAt, &status, sizeof status);
    std::memcpy(values + kValueAt, &megabytes, sizeof megabytes);
  });
}

}  // extern "C"
