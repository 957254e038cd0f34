#include "benchmarks/health/links.h"

#include <gmock/gmock.h>

#include <set>

namespace trainmark {
namespace {

TEST(Links, EveryPairMeetsOnce) {
  for (int cards = 2; cards <= 16; ++cards) {
    for (int card = 0; card < cards; ++card) {
      std::set<int> met;
      for (int round = 0; round < cards; ++round) {
        const int other = partner_in_round(card, cards, round);
        EXPECT_EQ(partner_in_round(other, cards, round), card);
        met.insert(other);
      }
      EXPECT_EQ(met.size(), cards);
    }
  }
}

/// Makes cards on PCIe 4 whose links all measured `rate`. A card's PCI address is its number.
std::vector<Evidence> linked_cards(const std::vector<std::vector<std::string>>& nvlinks,
                                   double rate) {
  std::vector<Evidence> cards;
  for (const std::vector<std::string>& own : nvlinks) {
    const std::string number = std::to_string(cards.size());
    cards.push_back(
        {.heading = {.device = "gpu:" + number, .identity = {.name = "A100", .pci = number}},
         .card = CardRatings{.nvlinks = own, .nvlink_gb_per_second = 25},
         .limits = {.link_gb_per_second = {31.5}}});
  }
  for (Evidence& card : cards) {
    for (const Evidence& other : cards) {
      if (&other != &card)
        card.seen.measures.push_back({link_measure(other.heading.device), "GB/s", rate});
    }
    card.seen.measures.push_back({measure::kAllReduce, "GB/s", rate});
  }
  return cards;
}

TEST(Links, TwoBridgedPairsAreHeldToPcieBetweenThem) {
  const DeviceHealth card =
      judge(linked_cards({{"1", "1"}, {"0", "0"}, {"3", "3"}, {"2", "2"}}, 20))[0];
  EXPECT_EQ(card.find_measure("link_gpu:1")->expected, 50);
  EXPECT_EQ(card.find_measure("link_gpu:2")->expected, 31.5);
  EXPECT_EQ(card.find_measure(measure::kAllReduce)->expected, 31.5);
  EXPECT_EQ(card.verdict, HealthVerdict::kHealthy);
}

TEST(Links, ACardWithoutABridgeIsSoundButOneOffTheSwitchIsNot) {
  EXPECT_EQ(judge(linked_cards({{"1"}, {"0"}, {}}, 20))[2].verdict, HealthVerdict::kHealthy);
  EXPECT_EQ(judge(linked_cards({{""}, {""}, {}}, 20))[2].findings.at(0).code, "nvlink_down");
  EXPECT_THAT(judge(linked_cards({{"", ""}, {""}}, 20))[1].cause,
              testing::HasSubstr("Only 1 of its NVLinks"));
}

TEST(Links, ASlowRingOfFastPairsIsNamed) {
  std::vector<Evidence> cards = linked_cards({{"", ""}, {"", ""}, {"", ""}}, 40);
  cards[0].seen.measures.back().value = 5;
  EXPECT_EQ(judge(cards)[0].findings.at(0).code, "slow_all_reduce");
}

}  // namespace
}  // namespace trainmark
