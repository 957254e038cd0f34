#include <filesystem>

#include "results/result_json.h"
#include "tests/tools/cli_on_gpu/on_standins.h"

namespace trainmark {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Together : public OnStandins {
 protected:
  Together() {
    environment_["TMPDIR"] = folder_.path();
    with_cards(2);
  }

  void with_cards(int count) {
    std::string cards = CARD, visible = "0";
    for (int card = 1; card < count; ++card) {
      cards += "," CARD;
      visible += "," + std::to_string(card);
    }
    set("CARDS", cards);
    environment_["CUDA_VISIBLE_DEVICES"] = visible;
  }

  /// Verifies the files in tests/models/split_batches whose names start so.
  sandbox::Ended verify(const std::vector<std::string>& starts, const std::string& flags) const {
    std::vector<std::string> words{TRAINMARK_EXECUTABLE, "verify", "--expected"};
    for (const auto& file :
         std::filesystem::directory_iterator(SOURCE_FOLDER "/tests/models/split_batches")) {
      for (const std::string& start : starts) {
        if (file.path().filename().string().starts_with(start)) words.push_back(file.path());
      }
    }
    return run(words, "--together " + flags);
  }

  sandbox::Ended tiny_run(const std::string& flags = "") const {
    return run({FAULTY_EXECUTABLE}, "--together --tests 1 " + flags);
  }
};

TEST_F(Together, TwoCardsMeetTheExpectedValues) {
  const sandbox::Ended ended = verify({"srcnn", "pixel-rnn", "gpt-2"}, "--math fp32");
  EXPECT_THAT(ended, ExitsWith(0));
  EXPECT_THAT(ended.out, HasSubstr("3 of 3 verified"));
}

TEST_F(Together, EightCardsMeetThemInFp16) {
  with_cards(8);
  const sandbox::Ended ended = verify({"llama"}, "--math fp16");
  EXPECT_THAT(ended, ExitsWith(0));
  EXPECT_THAT(ended.out, HasSubstr("8 x "));
}

TEST_F(Together, ARunReportsItsScaling) {
  environment_["NCCL_ALGO"] = "Ring";
  const sandbox::Ended ended = tiny_run("--identify --json -");
  ASSERT_THAT(ended, ExitsWith(0));
  const std::vector<Result> results = parse_results(ended.out);
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results[0].ranks, 2);
  EXPECT_EQ(results[0].setup_value("nccl"), "2.28.9");
  EXPECT_EQ(results[0].setup_value("NCCL_ALGO"), "Ring");
  EXPECT_THAT(results[0].rank_places.at(1), HasSubstr("gpu:1 on "));
  EXPECT_GT(results[0].tests.at(0).scaling_efficiency, 0);
}

TEST_F(Together, OneCardRunsOneRank) {
  EXPECT_THAT(tiny_run("--device gpu:1").out, HasSubstr("on 1 rank."));
}

TEST_F(Together, ASumThatDiffersOnOneCardShowsInTheWeights) {
  with_cards(3);
  set("FAULT", "all_reduce_drifts");
  const sandbox::Ended ended = tiny_run();
  EXPECT_THAT(ended, ExitsWith(1));
  EXPECT_THAT(ended.err, HasSubstr("the weights of rank 1 differ"));
}

TEST_F(Together, AnOldNcclIsRefusedAndDoctorSaysSo) {
  EXPECT_THAT(trainmark("doctor --quick").out, ContainsRegex("ok +NCCL +2.28.9, "));
  set("NCCL", "2.8.4");
  const sandbox::Ended ended = tiny_run();
  EXPECT_THAT(ended, ExitsWith(3));
  EXPECT_THAT(ended.err, HasSubstr("is older than NCCL 2.13"));
  EXPECT_THAT(trainmark("doctor --quick").out, ContainsRegex("warning +NCCL .*\n.*libnccl2"));
}

TEST_F(Together, UnderMpiEachRankTakesItsOwnCard) {
  const std::string bin = SOURCE_FOLDER "/.env-mpich/bin";
  if (!std::filesystem::exists(bin)) GTEST_SKIP() << "tools/test installs " << bin;
  environment_["PATH"] = bin;
  const auto on_ranks = [&](const char* ranks) {
    return run({bin + "/mpirun", "-n", ranks, FAULTY_EXECUTABLE}, "--together --tests 1");
  };
  EXPECT_THAT(on_ranks("2").out, HasSubstr("on 2 ranks."));
  const sandbox::Ended crowded = on_ranks("3");
  EXPECT_THAT(crowded, ExitsWith(2));
  EXPECT_THAT(crowded.err, HasSubstr("has the same card as rank 0"));
}

class FullTogether : public Together {};

// The others take minutes each on the stand-ins.
TEST_F(FullTogether, TheSmallerNetworksVerifyOnTwoCards) {
  EXPECT_THAT(
      verify({"mobilenet", "resnet", "vgg-19", "u-net", "spade", "deeplab", "lstm", "vit", "llama"},
             "--math fp32")
          .out,
      HasSubstr("12 of 12 verified"));
}

TEST_F(FullTogether, EachKindOfUpdateVerifiesOnEightCards) {
  with_cards(8);
  EXPECT_THAT(verify({"mobilenet", "spade", "lstm", "vit"}, "").out, HasSubstr("4 of 4 verified"));
}

}  // namespace
}  // namespace trainmark
