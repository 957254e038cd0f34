#include "platform/processor_model.h"

#include <array>
#include <cstring>

#include "platform/windows/system.h"

namespace trainmark::platform {
namespace {

struct Registers {
  unsigned eax, ebx, ecx, edx;
};

Registers cpuid(int leaf) {
  Registers found{};
  // MinGW's <intrin.h> clashes with clang's own headers.
  asm("cpuid"
      : "=a"(found.eax), "=b"(found.ebx), "=c"(found.ecx), "=d"(found.edx)
      : "a"(leaf), "c"(0));
  return found;
}

}  // namespace

ProcessorModel processor_model() {
  const Registers maker = cpuid(0);
  const std::array letters{maker.ebx, maker.edx, maker.ecx};
  std::string vendor(sizeof letters, ' ');
  std::memcpy(vendor.data(), letters.data(), sizeof letters);

  const unsigned signature = cpuid(1).eax;
  const auto bits = [&](int first, unsigned mask) {
    return static_cast<int>((signature >> first) & mask);
  };
  return {.vendor = vendor,
          .family = bits(8, 0xf) + bits(20, 0xff),
          .model = bits(4, 0xf) + 16 * bits(16, 0xf)};
}

int base_clock_mhz() {
  DWORD mhz = 0, bytes = sizeof mhz;
  RegGetValueW(HKEY_LOCAL_MACHINE, LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)", L"~MHz",
               RRF_RT_REG_DWORD, nullptr, &mhz, &bytes);
  return static_cast<int>(mhz);
}

// With Hyper-V or memory integrity turned on, Windows runs under a hypervisor on real hardware too.
// That hypervisor lets it create partitions, which no guest may.
bool is_virtual_machine() {
  constexpr unsigned kHypervisorBit = 1U << 31, kHyperV = 0x31237648;  // "Hv#1"
  if ((cpuid(1).ecx & kHypervisorBit) == 0) return false;
  return cpuid(0x40000001).eax != kHyperV || (cpuid(0x40000003).ebx & 1U) == 0;
}

}  // namespace trainmark::platform
