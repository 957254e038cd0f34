#include "benchmarks/health/links.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "text/wording.h"

namespace trainmark {
namespace {

using Cards = std::vector<const Evidence*>;

struct LinkPeak {
  std::optional<double> gb_per_second;
  bool is_nvlink = false;

  /// Neither floor is calibrated. Over PCIe, NCCL may have to pass through the host's memory.
  bool is_missed_by(double measured) const {
    return gb_per_second && measured < (is_nvlink ? 0.35 : 0.05) * *gb_per_second;
  }
};

int64_t links_to(const Evidence& card, const std::string& far_end) {
  return std::ranges::count(card.card->nvlinks, far_end);
}

/// Counts the NVLinks that join two cards, directly or through switches.
int64_t nvlinks_between(const Evidence& one, const Evidence& other) {
  return links_to(one, other.heading.identity.pci) +
         std::min(links_to(one, ""), links_to(other, ""));
}

LinkPeak nvlink_peak(const Evidence& card, int64_t links) {
  const std::optional<double> each = card.card->nvlink_gb_per_second;
  return {each ? std::optional(*each * static_cast<double>(links)) : std::nullopt, true};
}

/// An unknown peak is less than any other, and so makes the result unknown.
LinkPeak lower(const LinkPeak& one, const LinkPeak& other) {
  return one.gb_per_second < other.gb_per_second ? one : other;
}

LinkPeak pcie_peak(const Evidence& card) { return {card.limits.link_gb_per_second.peak}; }

LinkPeak pair_peak(const Evidence& one, const Evidence& other) {
  const int64_t links = nvlinks_between(one, other);
  return links > 0 ? nvlink_peak(one, links) : lower(pcie_peak(one), pcie_peak(other));
}

bool are_joined_by_nvlink(const Cards& cards) {
  Cards reached{cards.front()};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const Evidence* card : cards) {
      if (std::ranges::count(reached, card) == 0 && nvlinks_between(*reached[next], *card) > 0)
        reached.push_back(card);
    }
  }
  return reached.size() == cards.size();
}

/// A ring passes through every card, and is as slow as the card with the least to carry it.
LinkPeak ring_peak(const Cards& cards) {
  const bool on_nvlink = are_joined_by_nvlink(cards);
  LinkPeak peak{HUGE_VAL};
  for (const Evidence* card : cards) {
    int64_t links = links_to(*card, "");
    for (const Evidence* other : cards) links += links_to(*card, other->heading.identity.pci);
    peak = lower(peak, on_nvlink ? nvlink_peak(*card, links) : pcie_peak(*card));
  }
  return peak;
}

const HealthMeasure* measure_of(const Evidence& card, const std::string& name) {
  const auto found = std::ranges::find(card.seen.measures, name, &HealthMeasure::name);
  return found == card.seen.measures.end() ? nullptr : &*found;
}

Cards slow_partners(const Evidence& card, const Cards& cards) {
  Cards slow;
  for (const Evidence* other : cards) {
    const HealthMeasure* rate = measure_of(card, link_measure(other->heading.device));
    if (rate != nullptr && pair_peak(card, *other).is_missed_by(rate->value)) slow.push_back(other);
  }
  return slow;
}

constexpr const char* kLinkFix =
    "See the links with `nvidia-smi topo -m` and `nvidia-smi nvlink -s`, and NCCL's choice of them "
    "with NCCL_DEBUG=INFO. Unset NCCL_P2P_DISABLE, and check the bridges or the fabric manager.";

// One bad card slows its link to every other, so a link is blamed on the end that has more slow
// ones.
void find_slow_links(const Evidence& card, const Cards& cards, DeviceHealth& health) {
  const Cards slow = slow_partners(card, cards);
  std::vector<std::string> names;
  for (const Evidence* other : slow) {
    if (slow_partners(*other, cards).size() <= slow.size()) names.push_back(other->heading.device);
  }
  if (!names.empty()) {
    const HealthMeasure& first = *health.find_measure(link_measure(names.front()));
    health.findings.push_back(
        {"slow_peer_link", HealthVerdict::kSlow,
         fmt::format("It has {}, to {}. To {} it carries {:.1f} GB/s, and is rated for {:.0f}.",
                     counted(names.size(), "slow link"), listed(names), names.front(), first.value,
                     first.expected.value()),
         kLinkFix});
  }
  const HealthMeasure* ring = measure_of(card, measure::kAllReduce);
  const auto has_slow_link = [&](const Evidence* each) {
    return !slow_partners(*each, cards).empty();
  };
  if (ring == nullptr || !ring_peak(cards).is_missed_by(ring->value) ||
      std::ranges::any_of(cards, has_slow_link))
    return;
  health.findings.push_back(
      {"slow_all_reduce", HealthVerdict::kSlow,
       fmt::format(
           "An all-reduce of all the cards carries {:.1f} GB/s over links that are rated for "
           "{:.0f}, though each pair is fast enough.",
           ring->value, ring_peak(cards).gb_per_second.value()),
       kLinkFix});
}

// A card with no link at all may only lack a bridge, unless the others reach a switch.
void find_links_down(const Evidence& card, const std::vector<Evidence>& all, DeviceHealth& health) {
  const size_t own = card.card->nvlinks.size();
  size_t most = 0;
  for (const Evidence& other : all) {
    if (!other.card || other.heading.identity.name != card.heading.identity.name) continue;
    if (own > 0 || links_to(other, "") > 0) most = std::max(most, other.card->nvlinks.size());
  }
  if (own >= most) return;
  health.findings.push_back(
      {"nvlink_down", HealthVerdict::kSlow,
       fmt::format("Only {} of its NVLinks are up, and a like card has {}.", own, most),
       fmt::format(
           "`nvidia-smi nvlink -s -i {}` shows which are down. Reset the card, and reseat it "
           "or its bridges if they stay down.",
           card.card_number)});
}

}  // namespace

std::string link_measure(const std::string& other_card) {
  return std::string(measure::kLinkTo) + other_card;
}

bool is_link_measure(const std::string& name) {
  return name == measure::kAllReduce || name.starts_with(measure::kLinkTo);
}

void judge_links(const Evidence& device, const std::vector<Evidence>& all, DeviceHealth& health) {
  if (!device.card || device.card->mig_instance || device.card->virtual_gpu) return;
  Cards cards;
  for (const Evidence& other : all) {
    const HealthMeasure* rate = measure_of(device, link_measure(other.heading.device));
    if (rate == nullptr && &other != &device) continue;
    cards.push_back(&other);
    if (rate != nullptr)
      health.measures.emplace_back(*rate).expected = pair_peak(device, other).gb_per_second;
  }
  if (const HealthMeasure* ring = measure_of(device, measure::kAllReduce))
    health.measures.emplace_back(*ring).expected = ring_peak(cards).gb_per_second;

  find_links_down(device, all, health);
  find_slow_links(device, cards, health);
  const CardObservations& seen = device.seen.card;
  if (!seen.links_skipped.empty())
    health.notes.push_back("The links between the cards were not tried: " + seen.links_skipped);
  if (seen.links_failure.empty()) return;
  health.findings.push_back(
      {"links_failed", HealthVerdict::kUnclear,
       as_sentence("the trial of its links to the other cards broke off: " + seen.links_failure),
       "NCCL_DEBUG=INFO gives NCCL's own account. In a container, give it more shared memory, as "
       "by "
       "`--shm-size=1g`."});
}

}  // namespace trainmark
