// trainmark-compile-kernels NVRTC TARGET OUTPUT INCLUDE_FOLDER... compiles the CUDA kernels with
// the library NVRTC. A target such as sm_86 gives machine code, and one such as compute_75 gives
// PTX.

#include <fmt/format.h>

#include <array>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "platform/dynamic_library.h"

namespace trainmark {
namespace {

// NVRTC has no standard library. These are the parts of it that the kernels use.
constexpr std::array kHeaderNames{"cstdint", "math.h", "type_traits"};
constexpr std::array kHeaders{
    R"(#pragma once
       using int8_t = signed char; using uint8_t = unsigned char;
       using int16_t = short; using uint16_t = unsigned short;
       using int32_t = int; using uint32_t = unsigned;
       using int64_t = long long; using uint64_t = unsigned long long;
       using uintptr_t = uint64_t;)",
    "#define INFINITY __int_as_float(0x7f800000)",
    R"(#pragma once
       namespace std {
       template <bool, class Yes, class> struct conditional { using type = Yes; };
       template <class Yes, class No> struct conditional<false, Yes, No> { using type = No; };
       template <bool kIf, class Yes, class No>
       using conditional_t = typename conditional<kIf, Yes, No>::type;
       template <class> inline constexpr bool is_const_v = false;
       template <class T> inline constexpr bool is_const_v<const T> = true;
       })"};

class NvrtcProgram {
 public:
  explicit NvrtcProgram(const std::string& library) : nvrtc_(library) {
    require("nvrtcCreateProgram", &program_, R"(#include "kernels/cuda/kernels.cu")", "all.cu",
            static_cast<int>(kHeaders.size()), kHeaders.data(), kHeaderNames.data());
  }

  void compile(const std::vector<std::string>& options) const {
    std::vector<const char*> words;
    words.reserve(options.size());
    for (const std::string& option : options) words.push_back(option.c_str());
    if (call("nvrtcCompileProgram", program_, static_cast<int>(words.size()), words.data()) != 0)
      throw std::runtime_error(output("ProgramLog"));
  }

  /// `kind` is "ProgramLog", "PTX" or "CUBIN".
  std::string output(const std::string& kind) const {
    size_t size = 0;
    require("nvrtcGet" + kind + "Size", program_, &size);
    std::string bytes(size, '\0');
    require("nvrtcGet" + kind, program_, bytes.data());
    if (kind != "CUBIN") bytes.pop_back();  // Text ends in a zero.
    return bytes;
  }

 private:
  template <class... Arguments>
  int call(const std::string& name, Arguments... arguments) const {
    return nvrtc_.function<int (*)(Arguments...)>(name.c_str())(arguments...);
  }

  template <class... Arguments>
  void require(const std::string& name, Arguments... arguments) const {
    if (const int error = call(name, arguments...); error != 0)
      throw std::runtime_error(fmt::format("{} failed with NVRTC's error {}.", name, error));
  }

  platform::DynamicLibrary nvrtc_;
  void* program_ = nullptr;
};

void compile_kernels(const std::vector<std::string>& arguments) {
  if (arguments.size() < 4)
    throw std::runtime_error("it takes NVRTC TARGET OUTPUT INCLUDE_FOLDER...");
  const std::string &target = arguments[1], &file = arguments[2];
  std::vector<std::string> options{"-std=c++17", "-default-device", "-arch=" + target};
  for (size_t index = 3; index < arguments.size(); ++index)
    options.push_back("-I" + arguments[index]);

  const NvrtcProgram program(arguments[0]);
  program.compile(options);
  std::ofstream output(file, std::ios::binary);
  output << program.output(target.starts_with("sm_") ? "CUBIN" : "PTX") << std::flush;
  if (!output) throw std::runtime_error(fmt::format("cannot write {}.", file));
}

}  // namespace
}  // namespace trainmark

int main(int argc, char** argv) {
  try {
    trainmark::compile_kernels({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
