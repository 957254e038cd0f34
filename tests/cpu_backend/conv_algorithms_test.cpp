// These shapes reach each of the CPU's algorithms, and cut each of its loops into several blocks.
#include <cstdlib>

#include "cpu_backend/cpu_backend.h"
#include "kernels/cpu/threads.h"
#include "tests/ops/conv_ops.h"

namespace trainmark {
namespace {

class CpuConv : public ConvOps {
 protected:
  /// Fails if a change to the choice of algorithms leaves one untested.
  void expect_reached(const std::string& algorithm,
                      std::initializer_list<std::string> ops = {"conv", "conv_data_grad",
                                                                "conv_filter_grad"}) {
    for (std::string wanted : ops) {
      wanted += " by " + algorithm;
      const auto found = algorithms().lower_bound(wanted);
      EXPECT_TRUE(found != algorithms().end() && found->starts_with(wanted))
          << "no " << wanted << " among " << testing::PrintToString(algorithms());
    }
  }
};

TEST_F(CpuConv, Winograd3x3) {
  check({{"small tiles, several panels", {1, 8, 7, 72}, 136, 3},
         {"large tiles, several panels", {1, 17, 18, 80}, 67, 3},
         {"tiles for each thread", {2, 59, 65, 16}, 19, 3},
         {"products in place", {2, 59, 65, 19}, 19, 3},
         {"several blocks of channels", {1, 12, 11, 330}, 19, 3},
         {"several slabs and panels", {1, 8, 7, 270}, 131, 3},
         {"dilated", {1, 23, 24, 24}, 32, 3, 1, 2}});
  expect_reached("winograd 4x4");
  expect_reached("winograd 6x6");
}

TEST_F(CpuConv, WinogradInStages) {
  if (cpu::thread_count() < cpu::kManyThreads) GTEST_SKIP() << "this needs many threads";
  check({{"several blocks of tiles", {1, 29, 30, 270}, 131, 3},
         {"several small images", {7, 8, 7, 270}, 131, 3},
         {"few tiles", {1, 8, 7, 530}, 290, 3}});
  expect_reached("winograd 4x4, staged");
}

TEST_F(CpuConv, WinogradByInputChannels) {
  if (cpu::thread_count() < cpu::kManyThreads) GTEST_SKIP() << "this needs many threads";
  check({{"a short last group", {1, 8, 7, 499}, 251, 3}, {"half panels", {1, 7, 8, 253}, 125, 5}});
  expect_reached("winograd 4x4, by input channels", {"conv", "conv_data_grad"});
}

TEST_F(CpuConv, WinogradInLongBlocks) {
  check({{"several blocks", {3, 1, 353, 390}, 390, {1, 7}}});
  expect_reached("winograd 1x4");
}

TEST_F(CpuConv, Winograd5x5) {
  check({{"several panels", {1, 8, 11, 67}, 72, 5},
         {"tiles for each thread", {1, 37, 35, 16}, 16, 5}});
  expect_reached("winograd 4x4");
}

TEST_F(CpuConv, WinogradInOneAxis) {
  check({{"1x7", {2, 17, 15, 80}, 67, {1, 7}}, {"7x1", {2, 15, 17, 67}, 80, {7, 1}}});
  expect_reached("winograd 1x4");
  expect_reached("winograd 4x1");
}

TEST_F(CpuConv, MatrixProducts) {
  check({{"deep", {150, 1100}, 67}, {"wide", {150, 67}, 700}, {"tall", {1, 71, 73, 24}, 19}});
  expect_reached("matrix product");
}

TEST_F(CpuConv, BlockedProducts) {
  check({{"large weights both ways", {197, 771}, 770},
         {"sliced tasks", {131, 129}, 4801},
         {"parts of the depth", {2113, 130}, 129},
         {"patches", {1, 25, 23, 19}, 129, 3, 2}});
  expect_reached("blocked matrix product");
  // AVX2 packs so small a gradient only for a few threads.
  const bool packs = cpu_instruction_set() == "avx2" && cpu::least_tasks() <= 4;
  expect_reached(packs ? "packed patch product" : "blocked patch product", {"conv_filter_grad"});
}

TEST_F(CpuConv, PackedProducts) {
  if (cpu_instruction_set() != "avx2") GTEST_SKIP() << "only AVX2 takes these";
  check({{"edges on every side", {263, 259}, 271},
         {"several slabs", {257, 258}, 4231},
         {"several slabs of rows", {4229, 256}, 256},
         {"patches", {1, 25, 23, 121}, 129, 3, 2},
         {"every second pixel", {1, 25, 23, 131}, 129, 1, 2}});
  expect_reached("packed matrix product");
  expect_reached("packed patch product", {"conv", "conv_filter_grad"});
}

TEST_F(CpuConv, PatchProducts) {
  check({{"from a colour", {2, 37, 41, 3}, 67, 5}, {"few pixels", {1, 3, 2, 200}, 80, {1, 3}}});
  expect_reached("patch product");
}

TEST_F(CpuConv, ThinProducts) {
  check({{"5x5", {2, 67, 45, 32}, 3, 5}, {"long rows", {1, 5, 700, 19}, 3, 3}});
  expect_reached("thin product", {"conv"});
  expect_reached("thin patch product", {"conv_filter_grad"});
}

TEST_F(CpuConv, NestedWinograd) {
  check({{"from a colour", {2, 37, 35, 3}, 67, 9}, {"to a colour", {1, 35, 38, 32}, 3, 9}});
  expect_reached("nested winograd");
  expect_reached("thin nested winograd", {"conv_filter_grad"});
}

TEST_F(CpuConv, Depthwise) {
  check({{"stride 1", {2, 37, 41, 72}, 0, 3}, {"stride 2", {2, 38, 41, 67}, 0, 3, 2}});
  expect_reached("depthwise");
}

TEST_F(CpuConv, OneDnnOrWhatTakesItsPlace) {
  check({{"stride 2", {2, 29, 32, 32}, 72, 3, 2}, {"1x3", {1, 23, 19, 67}, 32, {1, 3}}});
  if (onednn_version() && std::getenv("TRAINMARK_TEST_AVOID_ONEDNN") == nullptr) {
    expect_reached("oneDNN", {"conv", "conv_data_grad"});
  } else {
    expect_reached("patch product", {"conv", "conv_data_grad"});
    expect_reached("col2im", {"conv_data_grad"});
  }
}

}  // namespace
}  // namespace trainmark
