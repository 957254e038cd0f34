#pragma once

// Several commands share these flags.

#include <string>

#include "results/compare/pairing.h"
#include "text/table.h"
#include "tools/cli/flags/parser.h"

namespace trainmark {

struct DeviceRequest;
struct Resizing;
struct Suite;

/// Returns the format that "text", "markdown" or "csv" names. Any other name gives text.
TableFormat table_format(const std::string& name);

/// Adds --format text|markdown|csv.
void add_format_flag(Flags& flags, TableFormat& format);
/// Adds --json FILE|-.
void add_json_flag(Flags& flags, std::string& file);
/// Adds --machine, which sets TRAINMARK_MACHINE so that the flag and the variable cannot disagree.
void add_machine_flag(Flags& flags);
void add_identify_flag(Flags& flags, bool& identify);
void add_together_flag(Flags& flags, DeviceRequest& request);
/// Adds --device, --expect-gpus and --threads.
void add_device_choice_flags(Flags& flags, DeviceRequest& request);
/// Adds those three, and a flag for each of the BackendOptions.
void add_device_flags(Flags& flags, DeviceRequest& request);
/// Adds --threads, and a flag for each of the BackendOptions.
void add_setup_flags(Flags& flags, DeviceRequest& request);
void add_threshold_flag(Flags& flags, double& percent);
/// Adds --match id|model.
void add_match_flag(Flags& flags, DeviceMatch& match);
void add_suite_flag(Flags& flags, const Suite*& suite);
/// Adds --batch and --input.
void add_resizing_flags(Flags& flags, Resizing& resizing);

}  // namespace trainmark
