#include <algorithm>
#include <cmath>
#include <map>

#include "results/report/parts.h"
#include "results/report/sections.h"
#include "text/wording.h"

namespace trainmark {
namespace {

struct Cell {
  const FleetDevice* device = nullptr;
  /// This is null if the device is not an outlier.
  const FleetOutlier* outlier = nullptr;
  /// This names the card's column, such as "gpu:3".
  std::string card;
};

struct Node {
  std::string name;
  std::vector<Cell> cells;

  /// A node with a higher value has the better claim to a place in the map.
  std::pair<bool, double> concern() const {
    std::pair<bool, double> worst{false, -100};
    for (const auto& [device, outlier, card] : cells)
      worst = std::max(worst, {outlier != nullptr, device->change_percent.value_or(kMostPercent)});
    return worst;
  }
};

std::vector<Node> nodes_of(const Fleet& fleet, size_t group_index) {
  const FleetGroup& group = fleet.groups[group_index];
  std::map<std::pair<std::string, std::string>, const FleetOutlier*> outliers;
  for (const FleetOutlier& outlier : fleet.outliers) {
    if (outlier.group == group_index)
      outliers.emplace(std::pair(outlier.device.id, card_name(outlier.device)), &outlier);
  }
  std::vector<Node> nodes;
  std::map<std::string, size_t> indices;
  // A dead or missing card is known by its slot alone, so it takes that slot's name in other nodes.
  std::map<std::string, std::string> names_by_slot;
  const auto add = [&](Cell cell) {
    const FleetDevice& device = *cell.device;
    cell.card = card_name(device);
    if (!device.device.pci.empty()) {
      const std::string& usual = names_by_slot.emplace(slot_of(device), cell.card).first->second;
      if (device.index.empty()) cell.card = usual;
    }
    const auto [entry, is_new] = indices.emplace(node_name(*cell.device), nodes.size());
    if (is_new) nodes.push_back({entry->first});
    nodes[entry->second].cells.push_back(cell);
  };
  for (const FleetDevice& device : group.devices) {
    const auto found = outliers.find({device.id, card_name(device)});
    add({&device, found == outliers.end() ? nullptr : found->second});
  }
  // A dead or missing card is in no group, so it is drawn with its model or with its node's cards.
  for (const FleetOutlier& outlier : fleet.outliers) {
    const DeviceIdentity& lost = outlier.device.device;
    if (outlier.group || lost.kind != group.kind) continue;
    if (lost.name == group.name || indices.contains(node_name(outlier.device)))
      add({&outlier.device, &outlier});
  }
  return nodes;
}

// Keeps the nodes of most concern, in their order.
void keep_worst(std::vector<Node>& nodes, size_t count) {
  if (nodes.size() <= count) return;
  std::vector<std::pair<std::pair<bool, double>, size_t>> ranks;
  for (const Node& node : nodes) ranks.emplace_back(node.concern(), ranks.size());
  std::ranges::sort(ranks, std::greater());
  ranks.resize(count);
  std::ranges::sort(ranks, {}, [](const auto& rank) { return rank.second; });
  std::vector<Node> kept;
  for (const auto& rank : ranks) kept.push_back(std::move(nodes[rank.second]));
  nodes = std::move(kept);
}

// Returns the cards' names, or none if the nodes name their cards too differently for columns.
std::vector<std::string> columns_of(const std::vector<Node>& nodes) {
  std::vector<std::string> names;
  size_t most_cards = 0;
  for (const Node& node : nodes) {
    most_cards = std::max(most_cards, node.cells.size());
    for (const Cell& cell : node.cells) names.push_back(cell.card);
  }
  std::erase(names, "gpu");
  // The length comes first, so that gpu:10 follows gpu:9.
  std::ranges::sort(names, {},
                    [](const std::string& name) { return std::pair(name.size(), name); });
  names.erase(std::unique(names.begin(), names.end()), names.end());
  if (names.size() > std::max<size_t>(most_cards, 8)) names.clear();
  return names;
}

// Returns "3" for gpu:3, and the bus "1D" for the slot 0000:1D:00.0.
std::string column_title(const std::string& card) {
  const size_t colon = card.find(':');
  if (colon == std::string::npos) return shortened(card, 3);
  return shortened(card.substr(colon + 1, card.starts_with("gpu:") ? std::string::npos : 2), 4);
}

Html draw_cell(const Cell& cell, double limit_percent) {
  if (cell.device == nullptr) return html("<i></i>");
  const std::optional<double>& percent =
      cell.outlier != nullptr ? cell.outlier->change_percent : cell.device->change_percent;
  const std::string title = place_of(*cell.device) + ": ";
  if (cell.outlier != nullptr && cell.outlier->fault != FleetFault::kSlow)
    return html(R"(<i class="outlier" title="{}{}">✕</i>)", title, to_string(cell.outlier->fault));
  if (!percent) return html(R"(<i class="faster" title="{}not compared">?</i>)", title);
  const auto whole = static_cast<int>(std::round(std::clamp(*percent, -99.0, 999.0)));
  const char* style = *percent > 0 ? "slower" : "faster";
  return html(R"(<i class="{}" style="--heat:{}" title="{}{}">{}</i>)",
              cell.outlier != nullptr ? "outlier" : style,
              fmt::format("{:.2f}", std::min(1.0, std::abs(*percent) / limit_percent)), title,
              format_percent(*percent), whole == 0 ? "0" : fmt::format("{:+}", whole));
}

// Puts each card in its column. One that has no column takes the first free place.
std::vector<Cell> in_columns(const Node& node, const std::vector<std::string>& columns) {
  std::vector<Cell> row(columns.size());
  std::vector<Cell> unplaced;
  for (const Cell& cell : node.cells) {
    const auto column = std::ranges::find(columns, cell.card);
    if (column != columns.end() && row[column - columns.begin()].device == nullptr) {
      row[column - columns.begin()] = cell;
    } else {
      unplaced.push_back(cell);
    }
  }
  for (const Cell& cell : unplaced) {
    const auto free = std::ranges::find(row, nullptr, &Cell::device);
    (free == row.end() ? row.emplace_back() : *free) = cell;
  }
  return row;
}

Html heat_map(const Fleet& fleet, size_t group_index) {
  constexpr size_t kMaxNodes = 256;
  constexpr size_t kNodesInBlock = 8;
  const FleetGroup& group = fleet.groups[group_index];
  if (!group.limit_percent) return {};
  std::vector<Node> nodes = nodes_of(fleet, group_index);
  const size_t all_nodes = nodes.size();
  keep_worst(nodes, kMaxNodes);
  const std::vector<std::string> columns = columns_of(nodes);
  Html titles;
  for (const std::string& card : columns)
    titles += html(R"(<i title="{}">{}</i>)", card, column_title(card));
  Html blocks;
  size_t width = 1;
  for (size_t first = 0; first < nodes.size(); first += kNodesInBlock) {
    Html rows = html(R"(<span></span><div class="note">{}</div>)", titles);
    for (size_t i = first; i < std::min(first + kNodesInBlock, nodes.size()); ++i) {
      const std::vector<Cell> row = in_columns(nodes[i], columns);
      width = std::max(width, row.size());
      Html cells;
      for (const Cell& cell : row) cells += draw_cell(cell, *group.limit_percent);
      rows += html("<span>{}</span><div>{}</div>\n", shortened(nodes[i].name, 40), cells);
    }
    blocks += html(R"(<div class="block">{}</div>)", rows);
  }
  return html(R"(<h3>{} × {}</h3>{}<div class="heat" style="--cards:{}">{}</div>)",
              std::to_string(group.devices.size()), shortened(group.name),
              note(fmt::format(
                  "{}. A device is an outlier from {}.{}", shortened(group.conditions, 120),
                  format_percent(*group.limit_percent),
                  all_nodes > nodes.size()
                      ? fmt::format(" These are the worst {} of {} nodes.", nodes.size(), all_nodes)
                      : "")),
              std::min<size_t>(width, 8), blocks);
}

Html outlier_list(const Fleet& fleet) {
  constexpr size_t kUnfolded = 5;
  const size_t count = std::min(fleet.outliers.size(), kMaxTableRows);
  Html first, rest;
  for (size_t i = 0; i < count; ++i) {
    const FleetOutlier& outlier = fleet.outliers[i];
    (i < kUnfolded ? first : rest) +=
        html("<p>{}<b>{}:</b> {}</p>\n", draw(badge_of(outlier.fault)), place_of(outlier.device),
             with_code(in_words(outlier)));
  }
  if (count < fleet.outliers.size())
    rest += note("The list ends here. trainmark fleet has them all.");
  if (count > kUnfolded)
    first += folded(html("{}", counted(fleet.outliers.size() - kUnfolded, "more outlier")), rest);
  return first;
}

}  // namespace

Html fleet_section(const Fleet& fleet) {
  constexpr size_t kMaxMaps = 8;
  Html maps;
  for (size_t i = 0; i < std::min(fleet.groups.size(), kMaxMaps); ++i) maps += heat_map(fleet, i);
  Html body = outlier_list(fleet);
  if (!maps.markup.empty()) {
    body += note(
        "Each cell is a device, and its number is the percentage by which it takes longer than "
        "the median of those like it. Orange is slower, blue is faster, and red is an outlier. A "
        "cross is a device that failed or is missing.");
  }
  body += maps;
  if (fleet.groups.size() > kMaxMaps)
    body += note(fmt::format("Only the {} largest groups are drawn.", kMaxMaps));
  for (const std::string& text : fleet.notes) body += note(text);
  return section("Like devices side by side", body);
}

}  // namespace trainmark
