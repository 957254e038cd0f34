#pragma once

// Judges the links between cards. A link has two ends, so all the cards are judged together.

#include <string>
#include <vector>

#include "benchmarks/health/judge.h"

namespace trainmark {

/// Returns the name of the measure of a card's link to that other one.
std::string link_measure(const std::string& other_card);
bool is_link_measure(const std::string& name);

/// Returns the card that this one is paired with in one of `cards` rounds, or its own number.
int partner_in_round(int card, int cards, int round);

/// Adds the device's link measures with their peaks, and what is wrong with its links.
void judge_links(const Evidence& device, const std::vector<Evidence>& all, DeviceHealth& health);

}  // namespace trainmark
