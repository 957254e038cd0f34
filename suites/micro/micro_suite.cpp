// The micro suite has ai-benchmark's inference tests at a batch of one, and their reference times.

#include <array>

#include "suites/suite.h"

namespace trainmark {

/// CMake generates this function from the files in suites/micro/expected, and the classic suite's
/// tolerances.
std::string_view micro_expected_file(std::string_view file_name);

namespace {

using enum CaseMode;

// clang-format off
constexpr auto kCases = std::to_array<Case>({
  {"1-micro", "1.1", 1, "mobilenet-v2", "MobileNet-V2", kInference, 1, "224x224x3", 6},
  {"2-micro", "2.1", 2, "inception-v3", "Inception-V3", kInference, 1, "346x346x3", 17},
  {"3-micro", "3.1", 3, "inception-v4", "Inception-V4", kInference, 1, "346x346x3", 27},
  {"4-micro", "4.1", 4, "inception-resnet-v2", "Inception-ResNet-V2", kInference, 1, "346x346x3", 37},
  {"5-micro", "5.1", 5, "resnet-v2-50", "ResNet-V2-50", kInference, 1, "346x346x3", 10},
  {"6-micro", "6.1", 6, "resnet-v2-152", "ResNet-V2-152", kInference, 1, "256x256x3", 25},
  {"7-micro", "7.1", 7, "vgg-16", "VGG-16", kInference, 1, "224x224x3", 56},
  {"8-micro", "8.1", 8, "srcnn", "SRCNN 9-5-5", kInference, 1, "512x512x3", 10},
  {"9-micro", "9.1", 9, "vgg-19-super-res", "VGG-19 Super-Res", kInference, 1, "512x512x3", 43},
  {"10-micro", "10.1", 10, "resnet-srgan", "ResNet-SRGAN", kInference, 1, "512x512x3", 17},
  {"11-micro", "11.1", 11, "resnet-dped", "ResNet-DPED", kInference, 1, "256x256x3", 15.5},
  {"12-micro", "12.1", 12, "u-net", "U-Net", kInference, 1, "512x512x3", 57},
  {"13-micro", "13.1", 13, "spade", "Nvidia-SPADE", kInference, 1, "128x128x3", 46},
  {"14-micro", "14.1", 14, "icnet", "ICNet", kInference, 1, "1024x1536x3", 33.5},
  {"15-micro", "15.1", 15, "pspnet", "PSPNet", kInference, 1, "720x720x3", 103},
  {"16-micro", "16.1", 16, "deeplab", "DeepLab", kInference, 1, "512x512x3", 67},
});
// clang-format on

constexpr std::string_view kTests[] = {
    "1-micro", "2-micro",  "3-micro",  "4-micro",  "5-micro",  "6-micro",  "7-micro",  "8-micro",
    "9-micro", "10-micro", "11-micro", "12-micro", "13-micro", "14-micro", "15-micro", "16-micro"};

constexpr Suite kMicro{.name = "micro",
                       .cases = kCases,
                       .inference_tests = kTests,
                       .small_cases = kTests,
                       .reference_score = 10000,
                       .expected_file = micro_expected_file};

}  // namespace

const Suite& micro_suite() { return kMicro; }

}  // namespace trainmark
