#pragma once

// The JSON of `profile` and of `verify` shares these parts, which are named as in a result.

#include <nlohmann/json.hpp>
#include <string>

#include "results/result.h"

namespace trainmark {

using Json = nlohmann::ordered_json;

inline Json heading_json(const Result& heading) {
  const DeviceIdentity& identity = heading.device;
  Json device = {{"kind", identity.kind}, {"name", identity.name}, {"id", identity.id}};
  if (!identity.pci.empty()) device["pci"] = identity.pci;
  Json json = {{"version", heading.version},
               {"device", std::move(device)},
               {"selector", heading.selector},
               {"setup", heading.setup}};
  if (heading.ranks > 0) json["ranks"] = heading.ranks;
  return json;
}

inline Json outcome_json(const TestResult& test) {
  return {{"case", test.case_id},
          {"status", to_string(test.status)},
          {"message", test.message},
          {"verified", test.verified}};
}

inline std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace trainmark
